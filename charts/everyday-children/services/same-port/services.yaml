# The second is refused on every attempt, though nothing in it is invalid.
apiVersion: v1
kind: Service
metadata: {name: first}
spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
---
apiVersion: v1
kind: Service
metadata: {name: second, annotations: {argocd.argoproj.io/sync-wave: "1"}}
spec: {type: NodePort, ports: [{port: 80, nodePort: 30080}]}
