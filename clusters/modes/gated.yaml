# Child Applications have a health check, so waves wait for them.
gate: strict
requireOrder: true
