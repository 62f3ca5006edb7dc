version: 0.1
storage:
  filesystem: {rootdirectory: /var/lib/registry}
http:
  addr: ":5000"
