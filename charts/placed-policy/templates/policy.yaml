{{- $source := merge (dict "path" (print (dir (.Values.source.path | default ".")) "/late-rights/faulty")) .Values.source }}
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: bootstrap
spec:
  remediationAction: enforce
  disabled: false
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata: {name: bootstrap}
        spec:
          object-templates:
            {{- if .Values.grants }}
            - complianceType: musthave
              objectDefinition:
                apiVersion: rbac.authorization.k8s.io/v1
                kind: ClusterRoleBinding
                metadata: {name: from-the-hub}
                roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
                subjects: [{kind: ServiceAccount, name: "{{ .Values.argocd.account }}", namespace: "{{ .Values.argocd.namespace }}"}]
            {{- end }}
            - complianceType: musthave
              objectDefinition:
                apiVersion: argoproj.io/v1alpha1
                kind: Application
                metadata:
                  name: spoke-root
                  namespace: {{ .Values.argocd.namespace }}
                  labels:
                    stage: '{{ printf `{{hub fromConfigMap "" "%s" "stage" hub}}` .Values.settings }}'
                    domain: '{{ `{{ (lookup "config.openshift.io/v1" "Ingress" "" "cluster").spec.domain }}` }}'
                spec:
                  project: default
                  source:
                    {{- toYaml $source | nindent 20 }}
                    helm:
                      valuesObject: {{ dict "source" $source "argocd" .Values.argocd | toJson }}
                  destination: {server: "https://kubernetes.default.svc", namespace: {{ .Values.argocd.namespace }}}
                  syncPolicy: {automated: {prune: true, selfHeal: true}}
