apiVersion: v1
kind: Service
metadata:
  name: sandpit
spec:
  selector:
    app.kubernetes.io/name: sandpit
  ports:
    - name: http
      port: 8787
      targetPort: http
      appProtocol: http
---
# Its name gives the address of each replica. One that drains stays listed, for the repeats of its calls.
apiVersion: v1
kind: Service
metadata:
  name: sandpit-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: sandpit
  ports:
    - name: cluster
      port: 8788
      targetPort: cluster
