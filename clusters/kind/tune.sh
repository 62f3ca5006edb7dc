#!/bin/bash
# Runs on a new control plane while kubeadm makes its keys: leaves patches in the folder that kubeadm reads next.
# They only save time, so it does no harm if they come too late.
set -euo pipefail

offer() {
  # kubeadm must not meet half a file.
  echo "$2" >/patch.new
  mv /patch.new "/kind/$1.yaml"
}

# These programs live for seconds, and would spend a good part of them collecting garbage.
for program in kube-apiserver kube-controller-manager etcd; do
  offer "$program" "spec: {containers: [{name: $program, env: [{name: GOGC, value: '400'}, {name: GOMEMLIMIT, value: 1GiB}]}]}"
done

# We change CoreDNS at once, so its stock pods would start only to be replaced.
offer corednsdeployment 'spec: {replicas: 0}'
