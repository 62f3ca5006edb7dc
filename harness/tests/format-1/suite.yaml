# Run by the first release, which wrote the other files here. It passed the three that now fail.
version: 1
defaults: {timeout: 2m, steps: [install]}
scenarios:
  - {name: sound, subject: ../../../charts/one-deployment, steps: [install, settle, delete]}
  - {name: stuck, subject: ../../../charts/late-secret, expect: {findings: [deadlock]}}
  - {name: allowed-stall, subject: ../../../charts/late-secret, allow: [{code: deadlock, reason: known}]}
  - {name: excluded-kind, subject: ../../../charts/left-out, set: [fault=excluded-kind]}
  - name: terminated
    subject: ../../../charts/late-rights/faulty
    modes: [gated+acm-less]
    steps: [install, terminate, resync]
  - name: lost-claim
    subject: ../../../charts/early-claim
    set: [fixed=true]
    upgradeFrom: ../../../charts/early-claim
    upgradeFromValues: [../../../charts/early-claim/old-values.yaml]
    expect: {findings: [assertion-failed]}
  - {name: no-domain, subject: ../../../charts/required-value}
