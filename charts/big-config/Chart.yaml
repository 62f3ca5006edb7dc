apiVersion: v2
name: big-config
version: 1.0.0
description: A ConfigMap that outgrows the annotation of client-side apply.
