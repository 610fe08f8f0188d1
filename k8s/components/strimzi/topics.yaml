# The topics as the service would make them on three brokers. A test holds the two together.
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.messages
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 4
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.edges
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 1
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.attributes
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 1
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.decisions
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 4
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.communities
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 1
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: compact
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.memberships
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 1
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: compact
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.dead-letters
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 1
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.forwards
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 4
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
    retention.ms: -1
    retention.bytes: -1
    segment.bytes: 33554432
    segment.ms: 3600000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.journal
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 4
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
    retention.ms: -1
    retention.bytes: -1
    segment.bytes: 33554432
    segment.ms: 3600000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.traffic
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 4
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
    retention.ms: -1
    retention.bytes: -1
    segment.bytes: 33554432
    segment.ms: 3600000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.evidence-checkpoints
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 1
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
    retention.ms: -1
    retention.bytes: -1
    segment.bytes: 33554432
    segment.ms: 3600000
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata:
  name: beliefstream.monitor-checkpoints
  labels: {strimzi.io/cluster: events}
spec:
  partitions: 1
  replicas: 3
  config:
    min.insync.replicas: 2
    max.message.bytes: 1048588
    cleanup.policy: delete
    retention.ms: -1
    retention.bytes: -1
    segment.bytes: 33554432
    segment.ms: 3600000
