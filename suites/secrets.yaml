version: 1
defaults:
  nightly: true
  subject: ../charts/outside-secrets
  standIns: [external-secrets, sealed-secrets, cert-manager]
  timeout: 3m
scenarios:
  - name: all-made
    moreSteps: [resync, delete]
    expect:
      mentions: ["which their manifests do not name: Secret/outside-secrets/mail", SealedSecret/outside-secrets/licence]
  # On kind the server really runs, and answers nothing.
  - name: injected-webhook
    set: [webhook=true]
    expect:
      findings: [webhook-unavailable, sync-failed]
      except: [{provider: local, mentions: ["admit these unchanged: ConfigMap/outside-secrets/checked"]}]
  - name: undeclared
    standIns: [external-secrets, cert-manager]
    expect: {findings: [sync-failed], mentions: [--stand-in sealed-secrets]}
  - name: late-store
    set: [fault=late-store]
    expect: {findings: [sync-failed], mentions: [Move ClusterSecretStore/vault]}
  - name: no-store
    set: [fault=no-store]
    expect: {findings: [sync-failed], mentions: [ClusterSecretStore/vault does not exist]}
  - name: no-issuer
    set: [fault=no-issuer]
    expect: {findings: [deadlock], mentions: [Issuer/outside-secrets/self-signed does not exist]}
  - name: late-order
    set: [fault=late-order]
    expect: {findings: [deadlock], mentions: [Move ExternalSecret/outside-secrets/database]}
  - name: unnamed-key
    set: [fault=unnamed-key]
    expect: {findings: [deadlock], mentions: [key `passphrase`, gives it only password]}
  - name: renamed-seal
    set: [fault=renamed-seal]
    expect: {findings: [unhealthy], mentions: [sealed for the name old-licence]}
  # The status of the version before must not pass for the new one's.
  - name: upgrade-to-wrong-store
    values: [../charts/outside-secrets/wrong-kind.yaml]
    upgradeFrom: ../charts/outside-secrets
    upgradeFromValues: [../charts/outside-secrets/old-values.yaml]
    expect: {findings: [deadlock], mentions: [SecretStore/argocd/vault does not exist]}
