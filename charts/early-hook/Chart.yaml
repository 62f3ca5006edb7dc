apiVersion: v2
name: early-hook
version: 1.0.0
description: A pre-upgrade Job runs as an account that the main sync creates. Argo CD runs it on the first sync too.
