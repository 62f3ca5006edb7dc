#!/bin/bash
# await.sh KIND: returns once the kind's webhook answers.
until echo "{apiVersion: trust.syncproof.test/v1, kind: $1, metadata: {name: probe}}" | sed 's/^/---\n/' |
  kubectl create --dry-run=server --validate=false --filename -; do sleep 1; done
