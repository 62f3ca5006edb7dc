# The patches are appended to those of a user's --kind-config.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    apiServer:
      extraArgs:
        audit-policy-file: /etc/syncproof/audit-policy.yaml
        audit-log-path: /var/log/syncproof/audit.jsonl
        audit-log-maxsize: "10000"
      extraVolumes:
        - {name: audit-policy, hostPath: /etc/syncproof, mountPath: /etc/syncproof, readOnly: true}
        - {name: audit-log, hostPath: /var/log/syncproof, mountPath: /var/log/syncproof, pathType: DirectoryOrCreate}
    # With one of each there is nothing to elect, and a restored lease would take 15 s to expire.
    controllerManager:
      extraArgs: {leader-elect: "false"}
    scheduler:
      extraArgs: {leader-elect: "false"}
    etcd:
      local:
        extraArgs: {unsafe-no-fsync: "true", heartbeat-interval: "20", election-timeout: "100"}
