#!/bin/bash
# Runs on a node that is about to be killed.
#
# On cgroup v1, runc freezes a container for a moment while it starts it. A frozen process outlives even
# SIGKILL, so a node that is killed in that moment can never be restarted or removed.
set -euo pipefail
[[ -d /sys/fs/cgroup/freezer ]] || exit 0

# Every process of the node but init and this one, so that nothing freezes again.
kill -STOP -1
find /sys/fs/cgroup/freezer -name freezer.state -exec tee {} + <<<THAWED >/dev/null
