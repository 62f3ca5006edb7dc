# A kubeadm patch. It would replace the same settings in a user's --kind-config, so such a cluster goes without.
kind: InitConfiguration
# tune.sh writes there. kubeadm fails on a folder that does not exist yet, and ignores kind's own files.
patches: {directory: /kind}
# kind skips the first itself. The second restarts the kubelet, so that it can renew its certificate within the year.
skipPhases: [preflight, kubelet-finalize]
