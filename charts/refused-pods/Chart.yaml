apiVersion: v2
name: refused-pods
version: 1.0.0
description: Pods that admission or a kubelet turns away.
