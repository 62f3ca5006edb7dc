{{- define "wave" -}}
argocd.argoproj.io/sync-wave: "{{ ternary 0 -1 . }}"
{{- end -}}
