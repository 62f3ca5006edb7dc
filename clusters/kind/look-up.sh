#!/bin/bash
# Runs on a node: asks for the name $1 at the DNS server $2, and waits for the answer. A node has no DNS client that takes a server.
set -euo pipefail

question=
for label in ${1//./ }; do question+=$(printf '\\x%02x%s' "${#label}" "$label"); done

exec 3<>"/dev/udp/$2/53"
# A header that announces one question, the name, then type A and class IN. dd makes one datagram of it.
printf '%b' '\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00' "$question" '\x00\x00\x01\x00\x01' |
  dd bs=512 iflag=fullblock status=none >&3
timeout 2 head -c 1 <&3 >/dev/null
