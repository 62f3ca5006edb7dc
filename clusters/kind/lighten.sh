#!/bin/bash
# Runs in a node image that has just been given its pods' images. Docker copies all of /var for each new node and
# deletes it afterwards, so as little as possible stays there.
set -euo pipefail

# The unpacked layers are all that a pod needs.
find /var/lib/containerd/*.content -type f -size +1M -printf 'sha256:%f\n' -delete | xargs ctr -n k8s.io content delete

# They are only read, so they can lie in the node's own root, which all nodes share.
mkdir -p /opt/layers
for layer in /var/lib/containerd/*.overlayfs/snapshots/*; do
  [[ -L $layer/fs ]] && continue
  mv "$layer/fs" "/opt/layers/${layer##*/}"
  ln -s "/opt/layers/${layer##*/}" "$layer/fs"
done
