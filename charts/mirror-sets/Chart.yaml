apiVersion: v2
name: mirror-sets
description: An image named by tag, and the mirror set that should serve it
version: 0.1.0
