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
