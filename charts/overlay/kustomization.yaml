configMapGenerator:
  - {name: settings, literals: [colour=green]}
