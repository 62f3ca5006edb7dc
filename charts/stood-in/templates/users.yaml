apiVersion: shop.example/v1
kind: Shelf
metadata: {name: front}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.stock.shop.example}
spec:
  group: stock.shop.example
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: keeper, namespace: {{ .Release.Namespace }}}
