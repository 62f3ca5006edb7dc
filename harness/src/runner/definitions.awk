# Copies Helm's manifests, without the CRDs whose names match `names`.
function flush(i) {
    if (!(is_definition && is_named)) for (i = 0; i < count; i++) print lines[i]
    count = is_definition = is_named = 0
}
BEGIN { count = 0; named = "name\"?: *[\"']?(" names ")[\"']?([ ,}\r]|$)" }
/^---/ { flush() }
/^(kind|[{ ].*"kind"): *["']?CustomResourceDefinition/ { is_definition = 1 }
$0 ~ named { is_named = 1 }
{ lines[count++] = $0 }
END { flush(); print "---\n# Helm takes no output at all for a failure." }
