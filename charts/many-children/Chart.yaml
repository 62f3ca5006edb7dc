apiVersion: v2
name: many-children
version: 1.0.0
description: No fault. As many children as asked for, each with forty objects.
