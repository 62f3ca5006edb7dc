apiVersion: bitnami.com/v1alpha1
kind: SealedSecret
metadata: {name: licence}
spec:
  encryptedData: {code: AAQAAAAAAAAAAAAAAAAAAAAAAAAAAAAA}
  template:
    metadata:
      name: {{ if eq .Values.fault "renamed-seal" }}old-licence{{ else }}licence{{ end }}
      namespace: {{ .Release.Namespace }}
