apiVersion: v2
name: two-owners
version: 1.0.0
description: Two children that render one ConfigMap.
