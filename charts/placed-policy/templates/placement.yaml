apiVersion: v1
kind: ConfigMap
metadata:
  name: fleet-settings
data: {stage: canary}
---
apiVersion: apps.open-cluster-management.io/v1
kind: PlacementRule
metadata:
  name: edge
spec:
  clusterSelector: {matchLabels: {tier: edge}}
{{- if .Values.bound }}
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: bootstrap
placementRef: {apiGroup: apps.open-cluster-management.io, kind: PlacementRule, name: edge}
subjects: [{apiGroup: policy.open-cluster-management.io, kind: Policy, name: bootstrap}]
{{- end }}
