#!/bin/bash
# Keeps one Instance. The annotation `written` holds the placement that this script wrote last.
quoted() { if [[ -n $1 ]]; then echo "\"$1\""; else echo null; fi; }
fields() { echo "\"metadata\": {\"name\": \"main\", \"annotations\": {\"written\": \"$1\"}}, \"spec\": {\"nodePlacement\": $(quoted "$2")}"; }
write() { kubectl patch instance main --type merge --patch "{$(fields "$1" "$2")}"; }

echo "{\"apiVersion\": \"gitops.syncproof.test/v1\", \"kind\": \"Instance\", $(fields "$PLACEMENT" "$PLACEMENT")}" |
  kubectl create --validate=false --filename -
touch /tmp/ready
while sleep 1; do
  wanted=$PLACEMENT
  [[ -n $(kubectl get configmap hand-over --ignore-not-found --output name) ]] && wanted=
  IFS='|' read -r written current < <(kubectl get instance main --output 'jsonpath={.metadata.annotations.written}|{.spec.nodePlacement}')
  if [[ $FIXED != true ]]; then
    [[ $current == "$wanted" ]] || write "$wanted" "$wanted"
  elif [[ $written != "$wanted" ]]; then
    # A value that someone else has put there since is theirs.
    if [[ $current == "$written" ]]; then write "$wanted" "$wanted"; else write "$wanted" "$current"; fi
  fi
done
