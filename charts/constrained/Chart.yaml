apiVersion: v2
name: constrained
description: Pods that OpenShift's SecurityContextConstraints admit or refuse
version: 0.1.0
