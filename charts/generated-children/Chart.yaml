apiVersion: v2
name: generated-children
version: 1.0.0
description: No fault. An ApplicationSet with a child for each of two regions.
