apiVersion: kafka.strimzi.io/v1
kind: KafkaUser
metadata:
  name: beliefstream
  labels:
    strimzi.io/cluster: events
spec:
  authentication:
    type: scram-sha-512
  authorization:
    type: simple
    acls:
      # Delete lets the service trim its internal topics.
      - resource: {type: topic, name: beliefstream., patternType: prefix}
        operations: [Read, Write, Delete, DescribeConfigs]
      - resource: {type: group, name: beliefstream., patternType: prefix}
        operations: [Read]
      - resource: {type: transactionalId, name: beliefstream., patternType: prefix}
        operations: [Write]
