# pod.yaml adds the image, probes, settings and security context.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: beliefstream-classifier
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: classifier
  template:
    metadata:
      labels:
        app.kubernetes.io/component: classifier
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: classifier
      containers:
        - name: beliefstream
          args: [run, --role, classifier, --config, /etc/beliefstream/settings.toml]
          # docs/operations.md has the measurements behind these.
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: beliefstream-classifier
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/component: classifier
