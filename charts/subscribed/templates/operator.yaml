apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: queues
spec:
  name: queue-operator
  channel: {{ .Values.channel }}
  source: community-operators
  sourceNamespace: openshift-marketplace
  installPlanApproval: {{ .Values.approval }}
{{- range $index, $name := .Values.groups | default list | compact }}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: {{ $name }}
  annotations: {argocd.argoproj.io/sync-wave: "{{ add $.Values.groupWave $index }}"}
{{- with $.Values.targetNamespaces }}
spec: {targetNamespaces: {{ toJson . }}}
{{- end }}
{{- end }}
{{- if .Values.approver }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: approver
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: default, namespace: {{ .Release.Namespace }}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: approver
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          env: [{name: HOME, value: /tmp}]
          command:
            - sh
            - -c
            - until kubectl patch $(kubectl get installplans -o name) --type merge -p '{"spec":{"approved":true}}'; do sleep 1; done
{{- end }}
