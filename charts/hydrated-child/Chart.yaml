apiVersion: v2
name: hydrated-child
version: 1.0.0
description: A child has a sourceHydrator, so Argo CD reads what an earlier commit rendered to. branch/ stands for that.
