release: 0
