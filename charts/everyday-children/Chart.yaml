apiVersion: v2
name: everyday-children
version: 1.0.0
description: An app of apps whose values say what kind each child is. services/ stands for the repository that they read.
