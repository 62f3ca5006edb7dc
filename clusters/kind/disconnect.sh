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

# A rate limit with no verdict refuses nothing, and keeps a table of which pod tried which address.
# Services that have no rule yet, and the link-local addresses that SDKs probe, are not outside hosts.
iptables -t mangle -N TRIED
for inside in 10.96.0.0/16 10.244.0.0/16 169.254.0.0/16; do iptables -t mangle -A TRIED -d "$inside" -j RETURN; done
iptables -t mangle -A TRIED -m hashlimit --hashlimit-name tried --hashlimit-mode srcip,dstip --hashlimit-upto 1/second \
  --hashlimit-htable-expire 86400000
iptables -t mangle -A FORWARD -o eth0 -d "$gateway" -m conntrack --ctstate NEW -j TRIED
iptables -t mangle -A FORWARD -o eth0 ! -d "$neighbours" -m conntrack --ctstate NEW -j TRIED

# Docker's resolver asks the outside world on the node's behalf.
iptables -I INPUT -d 127.0.0.11 -j REJECT

# Pods would inherit this machine's search domains, which no history knows of. restore.sh puts them back.
sed -n '/^search/p' /etc/resolv.conf >/var/lib/search-domains
others=$(sed '/^search/d' /etc/resolv.conf)
echo "$others" >/etc/resolv.conf
