#!/bin/bash
# Answers one admission review on standard input, and allows it.
length=0
while IFS=$': \r' read -r name value && [[ -n $name ]]; do
  [[ ${name,,} == content-length ]] && length=${value%$'\r'}
done
body=$(head -c "$length" | jq -c '{apiVersion, kind, response: {uid: .request.uid, allowed: true}}')
printf 'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s' "${#body}" "$body"
