apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: beliefstream
labels:
  - pairs:
      app.kubernetes.io/name: beliefstream
    includeSelectors: true
resources:
  - namespace.yaml
  - classifier.yaml
  - monitor.yaml
  - network-policy.yaml
patches:
  - path: pod.yaml
    target:
      kind: Deployment
# A change to either gives it a new name, which restarts the pods.
configMapGenerator:
  - name: beliefstream-settings
    files:
      - settings.toml
  - name: beliefstream-environment
    literals:
      - BELIEFSTREAM_BROKER_ADDRESS=kafka.kafka.svc:9092
      - BELIEFSTREAM_WEB_HOST=0.0.0.0
images:
  - name: beliefstream
    newTag: 0.1.0
