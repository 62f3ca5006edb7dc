#!/bin/bash
# Serves its own webhook, and gives every Certificate a Secret of the same name.
issue() {
  mkdir -p "/tmp/$1"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$1" \
    -addext "subjectAltName=DNS:$1.$NAMESPACE.svc" -keyout "/tmp/$1/tls.key" -out "/tmp/$1/tls.crt"
}

issue issuer
bash /scripts/serve.sh admit-certificates /tmp/issuer &
kubectl get certificates --watch --output name | while IFS=/ read -r _ name; do
  [[ -d /tmp/$name ]] || { issue "$name" && kubectl create secret tls "$name" --cert "/tmp/$name/tls.crt" --key "/tmp/$name/tls.key"; }
done
