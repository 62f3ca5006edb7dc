{{- if ne .Values.fault "no-store" }}
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: vault
  annotations: {argocd.argoproj.io/sync-wave: "{{ if eq .Values.fault "late-store" }}2{{ else }}-1{{ end }}"}
spec:
  provider: {fake: {data: []}}
{{- end }}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: database
  annotations: {argocd.argoproj.io/sync-wave: "{{ if eq .Values.fault "late-order" }}2{{ else }}-1{{ end }}"}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  target: {name: database-login}
  data:
    - {secretKey: password, remoteRef: {key: shop/database}}
---
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata: {name: mail}
spec:
  namespaces: [{{ .Release.Namespace }}]
  externalSecretSpec:
    secretStoreRef: {kind: ClusterSecretStore, name: vault}
    dataFrom: [{extract: {key: shop/mail}}]
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: repository, namespace: argocd}
spec:
  secretStoreRef: {kind: {{ if ne .Values.fault "wrong-kind" }}Cluster{{ end }}SecretStore, name: vault}
  target:
    template:
      metadata:
        labels: {argocd.argoproj.io/secret-type: repository}
      data:
        url: https://git.shop.example/unused.git
        sshPrivateKey: {{ `"{{ .key }}"` }}
  data:
    - {secretKey: key, remoteRef: {key: shop/deploy-key}}
