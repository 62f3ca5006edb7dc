apiVersion: v2
name: orphaned-finalizer
version: 1.0.0
description: An object with a finalizer that nothing removes.
