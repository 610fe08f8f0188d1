# Strimzi keeps the user's password and the cluster's certificate in secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-deployment
spec:
  template:
    spec:
      containers:
        - name: beliefstream
          env:
            - name: BELIEFSTREAM_BROKER_PASSWORD
              valueFrom:
                secretKeyRef: {name: beliefstream, key: password}
          volumeMounts:
            - {name: kafka-authority, mountPath: /etc/kafka, readOnly: true}
      volumes:
        - name: kafka-authority
          secret:
            secretName: events-cluster-ca-cert
