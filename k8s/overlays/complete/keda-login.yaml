# KEDA reads the lag from Strimzi's brokers as the service's own user.
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: beliefstream
spec:
  env:
    - {parameter: username, name: BELIEFSTREAM_BROKER_USERNAME}
  secretTargetRef:
    - {parameter: password, name: beliefstream, key: password}
    - {parameter: ca, name: events-cluster-ca-cert, key: ca.crt}
