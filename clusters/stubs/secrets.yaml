# The kinds of the operators that make Secrets. `--stand-in` defines them, in these versions; the first is stored.
- part: external-secrets
  group: external-secrets.io
  versions: [v1, v1beta1]
  kinds: {SecretStore: store, ClusterSecretStore: store, ExternalSecret: external-secret, ClusterExternalSecret: spreader}
- part: external-secrets
  group: external-secrets.io
  versions: [v1alpha1]
  kinds: {PushSecret: push-secret}
- part: external-secrets
  group: generators.external-secrets.io
  versions: [v1alpha1]
  kinds:
    ClusterGenerator: generator
    ACRAccessToken: generator
    ECRAuthorizationToken: generator
    GCRAccessToken: generator
    GithubAccessToken: generator
    Fake: generator
    Password: generator
    SSHKey: generator
    UUID: generator
    VaultDynamicSecret: generator
    Webhook: generator
- part: sealed-secrets
  group: bitnami.com
  versions: [v1alpha1]
  kinds: {SealedSecret: sealed-secret}
- part: cert-manager
  group: cert-manager.io
  versions: [v1]
  kinds: {Issuer: issuer, ClusterIssuer: issuer, Certificate: certificate}
