#!/bin/bash
# Runs on a new node: keeps its etcd as it is before any scenario.
set -euo pipefail

mkdir -p /var/lib/syncproof /etc/containerd/certs.d
cp -a /etc/containerd/certs.d /var/lib/syncproof/certs.d

# A paused etcd's files are what it would find after a crash, and it recovers from that.
pkill -STOP -x etcd
trap 'pkill -CONT -x etcd' EXIT
cp -a --sparse=always /var/lib/etcd /var/lib/syncproof/etcd

# After a reboot the kubelet must not start until restore.sh has run.
mkdir -p /etc/systemd/system/kubelet.service.d
printf '[Unit]\nConditionPathExists=/run/syncproof-restored\n' >/etc/systemd/system/kubelet.service.d/restore.conf
touch /run/syncproof-restored
