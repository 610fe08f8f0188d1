# The base with every component.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: beliefstream
resources:
  - ../../base
  - keda-login.yaml
components:
  - ../../components/strimzi
  - ../../components/keda
  - ../../components/pod-monitor
patches:
  - target:
      kind: ScaledObject
    patch: |
      - {op: add, path: /spec/triggers/0/metadata/tls, value: enable}
      - {op: add, path: /spec/triggers/0/metadata/sasl, value: scram_sha512}
      - {op: add, path: /spec/triggers/0/authenticationRef, value: {name: beliefstream}}
