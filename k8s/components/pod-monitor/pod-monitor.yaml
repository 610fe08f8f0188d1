apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: beliefstream
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: beliefstream
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 15s
