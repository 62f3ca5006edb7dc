{{- $wave := dict "argocd.argoproj.io/sync-wave" (toString .Values.grantWave) | toJson }}
{{- if .Values.grantIsHook }}
{{- $wave = dict "helm.sh/hook" "pre-install" "helm.sh/hook-delete-policy" "hook-succeeded" | toJson }}
{{- end }}
{{- if eq .Values.grant "role" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: any-user-but-root
  annotations: {{ $wave }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:scc:nonroot-v2"}
subjects: [{kind: ServiceAccount, name: worker, namespace: {{ .Release.Namespace }}}]
{{- else if eq .Values.grant "own" }}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: log-reader
  annotations: {{ $wave }}
allowHostDirVolumePlugin: true
allowHostIPC: false
allowHostNetwork: false
allowHostPID: false
allowHostPorts: false
allowPrivilegedContainer: false
readOnlyRootFilesystem: false
runAsUser: {type: {{ .Values.strategy | default "RunAsAny" }}}
seLinuxContext: {type: RunAsAny}
volumes: [hostPath, projected]
users: ["system:serviceaccount:{{ .Release.Namespace }}:worker"]
{{- else if eq .Values.grant "job" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: granter
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: {{ .Release.Namespace }}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: granter
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [kubectl, create, rolebinding, granted, "--clusterrole=system:openshift:scc:nonroot-v2", "--serviceaccount={{ .Release.Namespace }}:worker"]
{{- end }}
