apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: beliefstream-classifier
spec:
  scaleTargetRef:
    name: beliefstream-classifier
  # Never none: a classifier also checkpoints the evidence, which would otherwise expire unread.
  minReplicaCount: 1
  # One for each partition.
  maxReplicaCount: 4
  triggers:
    - type: kafka
      metadata:
        bootstrapServersFromEnv: BELIEFSTREAM_BROKER_ADDRESS
        consumerGroup: beliefstream.classifier
        topic: beliefstream.messages
        # The group's offsets trail the work by some seconds, so a classifier that keeps up lags too.
        lagThreshold: "500000"
        offsetResetPolicy: earliest
