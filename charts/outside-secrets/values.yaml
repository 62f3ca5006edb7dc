# One of: late-store, no-store, wrong-kind, no-issuer, late-order, unnamed-key, renamed-seal
fault: ""
# Adds a webhook that `web` serves. Only a stand-in answers it.
webhook: false
