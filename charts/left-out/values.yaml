# One of: none, excluded-kind, unknown-hook, unknown-helm-hook, unknown-field, two-copies.
fault: none
# The migration's version. A change to it alone starts no sync, unless `fixed` carries it into a plain resource.
schema: 1
fixed: false
