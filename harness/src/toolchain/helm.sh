#!/bin/sh
# Helm 3.19.0 breaks on two inputs to its schema check that later releases take: a `urn:` reference, and a subchart
# without values. For those alone, a Helm with the same validator and both fixes checks the values, and 3.19.0 renders.
pinned=${0%/*}/helm-pinned
checker=${0%/*}/helm-checker
[ "$1" = template ] || exec "$pinned" "$@"

# Standard output goes to descriptor 3. A Helm that was killed or did not start must not seem to have complained.
run() {
    complaint=$("$@" 2>&1 >&3)
    status=$?
    [ $status -le 128 ] || kill -$((status - 128)) $$
    [ $status -lt 126 ] || { complaint="syncproof cannot run Helm: $complaint"; finish; }
}

finish() {
    [ -z "$complaint" ] || printf '%s\n' "$complaint" >&2
    exit $status
}

run "$pinned" "$@" 3>&1
case $status:$complaint in
    1:*'no URLLoader registered for "urn:'* | 2:*'panic: interface conversion'*chartutil.ValidateAgainstSchema*) ;;
    *) finish ;;
esac

run "$checker" "$@" 3>/dev/null
case $status:$complaint in
    0:*) exec "$pinned" "$@" --skip-schema-validation ;;
    *"values don't meet the specifications"*) finish ;;
esac

# The checker stopped for another reason, perhaps before its check. Then only a failure to render is certain.
run "$pinned" "$@" --skip-schema-validation 3>/dev/null
[ $status != 0 ] || status=1 complaint='Error: syncproof has no Helm that can check this values.schema.json'
finish
