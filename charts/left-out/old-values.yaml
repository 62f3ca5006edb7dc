schema: 0
