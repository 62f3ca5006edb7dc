apiVersion: v2
name: slow-start
version: 1.0.0
description: No fault. A first wave that is slow, and a Secret that a running Job is slow to make.
