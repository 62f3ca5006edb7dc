apiVersion: batch/v1
kind: Job
metadata:
  name: fetch
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      {{- with .Values.search }}
      dnsConfig: {searches: [{{ . }}]}
      {{- end }}
      containers:
        - name: main
          image: syncproof.test/toolbox:1
          command:
            - sh
            - -c
            - timeout {{ .Values.seconds }} curl --fail --silent --show-error "{{ .Values.url }}"{{ if .Values.optional }} || true{{ end }}
