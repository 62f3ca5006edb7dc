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
      # Its start asks for an account and a token for each controller, which the usual burst of 30 spreads over 2 s.
      extraArgs: {leader-elect: "false", kube-api-burst: "300"}
    scheduler:
      extraArgs: {leader-elect: "false"}
    etcd:
      local:
        extraArgs: {unsafe-no-fsync: "true", heartbeat-interval: "20", election-timeout: "100"}
  # A new cluster's DNS would otherwise wait up to a second for its rules.
  - |
    kind: KubeProxyConfiguration
    iptables: {minSyncPeriod: 50ms}
