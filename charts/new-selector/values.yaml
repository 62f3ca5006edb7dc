tier: ""
release: 1
