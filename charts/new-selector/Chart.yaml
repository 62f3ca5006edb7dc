apiVersion: v2
name: new-selector
version: 1.0.0
description: A Deployment whose selector gains a label.
