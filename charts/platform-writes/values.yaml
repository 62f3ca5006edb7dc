# One of: pull-secret, empty-host, own-key, placeholder, wrong-key, long-host, claimed-host.
fault: ""
