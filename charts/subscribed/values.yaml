groups: [own]
groupWave: 0
targetNamespaces: []
channel: stable
approval: Automatic
approver: false
queue: true
skipDryRun: true
