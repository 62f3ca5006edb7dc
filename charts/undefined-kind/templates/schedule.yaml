apiVersion: ops.syncproof.test/v1
kind: Backup
metadata:
  name: nightly
