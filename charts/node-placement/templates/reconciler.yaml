apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: instances.gitops.syncproof.test
spec:
  group: gitops.syncproof.test
  scope: Namespaced
  names: {kind: Instance, plural: instances}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: reconciler
data:
  {{- (.Files.Glob "files/*").AsConfig | nindent 2 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reconciler
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: reconciler
rules:
  - {apiGroups: [gitops.syncproof.test], resources: [instances], verbs: [get, create, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: reconciler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reconciler}
subjects:
  - {kind: ServiceAccount, name: reconciler, namespace: "{{ .Release.Namespace }}"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reconciler
spec:
  selector: {matchLabels: {app: reconciler}}
  template:
    metadata: {labels: {app: reconciler}}
    spec:
      terminationGracePeriodSeconds: 1
      serviceAccountName: reconciler
      volumes: [{name: data, configMap: {name: reconciler}}]
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command: [bash, /scripts/reconcile.sh]
          volumeMounts: [{name: data, mountPath: /scripts}]
          env: [{name: FIXED, value: "{{ .Values.fixed }}"}, {name: PLACEMENT, value: "{{ .Values.placement }}"}]
          readinessProbe: {exec: {command: [test, -e, /tmp/ready]}, periodSeconds: 1}
