apiVersion: v2
name: placed-policy
description: A Policy that gives spokes a root Application, with or without the binding that it needs first.
version: 1.0.0
