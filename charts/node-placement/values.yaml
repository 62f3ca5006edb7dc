fixed: false
# What the reconciler wants nodePlacement to be, until a ConfigMap called hand-over exists.
placement: ""
