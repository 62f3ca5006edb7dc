# One of: none, namespace, definition, random-secret, spent-secret.
fault: none
