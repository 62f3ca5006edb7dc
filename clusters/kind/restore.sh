#!/bin/bash
# Runs on a node that has just rebooted: forgets the last scenario. The arguments are images to remove.
set -euo pipefail
export CONTAINERD_NAMESPACE=k8s.io

ctr containers list --quiet | xargs --no-run-if-empty ctr containers delete
if (($#)); then ctr images delete --sync "$@"; fi

rm -rf /var/lib/etcd /var/lib/kubelet/pods /var/lib/syncproof/volumes /var/log/syncproof /var/log/pods /var/log/containers \
  /etc/containerd/certs.d
cp -a --sparse=always /var/lib/syncproof/etcd /var/lib/etcd
cp -a /var/lib/syncproof/certs.d /etc/containerd/certs.d

if [[ -f /var/lib/search-domains ]]; then
  cat /var/lib/search-domains >>/etc/resolv.conf
  rm /var/lib/search-domains
fi

# containerd keeps its own list of pods in memory.
systemctl restart containerd
touch /run/syncproof-restored
systemctl start kubelet
