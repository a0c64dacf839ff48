apiVersion: v1
kind: Service
metadata:
  name: plumeline
spec:
  ports:
    - {name: http, port: 80, targetPort: http}
