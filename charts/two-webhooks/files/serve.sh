#!/bin/bash
# serve.sh WEBHOOK FOLDER: publishes the certificate in FOLDER as the webhook's authority, and serves with it.
patch="[{\"op\": \"add\", \"path\": \"/webhooks/0/clientConfig/caBundle\", \"value\": \"$(base64 -w0 "$2/tls.crt")\"}]"
until kubectl patch validatingwebhookconfiguration "$1" --type json --patch "$patch"; do sleep 1; done
exec socat "OPENSSL-LISTEN:8443,fork,reuseaddr,verify=0,cert=$2/tls.crt,key=$2/tls.key" EXEC:"bash /scripts/answer.sh"
