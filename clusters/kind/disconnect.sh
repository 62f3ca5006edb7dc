#!/bin/bash
# Runs on a node: leaves it and its pods a way to the cluster's own containers, and to nothing else.
set -euo pipefail

gateway=$(ip -4 route show default | cut -d' ' -f3)
neighbours=$(ip -4 route show dev eth0 scope link | cut -d' ' -f1)

# The filter table refuses at once. The mangle table drops what a rule of kube-proxy accepted first.
for rule in "filter REJECT" "mangle DROP"; do
  read -r table verdict <<<"$rule"
  iptables -t "$table" -N DISCONNECTED
  iptables -t "$table" -A DISCONNECTED -m conntrack --ctdir REPLY -j RETURN
  iptables -t "$table" -A DISCONNECTED -d "$gateway" -j "$verdict"
  iptables -t "$table" -A DISCONNECTED -d "$neighbours" -j RETURN
  iptables -t "$table" -A DISCONNECTED -d 10.244.0.0/16 -j RETURN
  iptables -t "$table" -A DISCONNECTED -j "$verdict"
done
iptables -I OUTPUT -o eth0 -j DISCONNECTED
iptables -I FORWARD -o eth0 -j DISCONNECTED
iptables -t mangle -I POSTROUTING -o eth0 -j DISCONNECTED

# Docker's resolver asks the outside world on the node's behalf.
iptables -I INPUT -d 127.0.0.11 -j REJECT
