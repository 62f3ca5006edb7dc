apiVersion: v1
kind: Service
metadata:
  name: database
spec:
  type: LoadBalancer
  selector: {app: database}
  ports: [{port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: database
spec:
  defaultBackend: {service: {name: database, port: {number: 80}}}
