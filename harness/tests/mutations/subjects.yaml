# Sound charts, with the values that make them so. Paths are from the repository's root.
fixtures:
  - {name: shop, path: harness/tests/mutations/shop}
  - {name: big-config, path: charts/big-config, set: [fixed=true]}
  - {name: crash-loop, path: charts/crash-loop, set: [fixed=true]}
  - {name: early-claim, path: charts/early-claim, set: [fixed=true]}
  - {name: early-hook, path: charts/early-hook, set: [fixed=true]}
  - {name: everyday, path: charts/everyday}
  - {name: expiring-job, path: charts/expiring-job, set: [fixed=true]}
  - {name: late-secret, path: charts/late-secret, set: [fixed=true]}
  - {name: new-selector, path: charts/new-selector}
  - {name: one-deployment, path: charts/one-deployment}
  - {name: orphaned-finalizer, path: charts/orphaned-finalizer, set: [fixed=true]}
  - {name: pinned-replicas, path: charts/pinned-replicas, set: [fixed=true]}
  - {name: random-token, path: charts/random-token, set: [token=chosen-by-the-user]}
  - {name: required-value, path: charts/required-value, set: [domain=shop.example]}
  - {name: slow-start, path: charts/slow-start, set: [seconds=0]}

# Each is looked for under its name in MUTATIONS_PUBLIC. The values switch on objects that give more kinds a site.
public:
  - name: alertmanager
    repository: https://github.com/prometheus-community/helm-charts
    path: charts/alertmanager
    commit: cf408a290aec489277a94450bb3511432477a53a
    set: [ingress.enabled=true]
  - name: fluent-bit
    repository: https://github.com/fluent/helm-charts
    path: charts/fluent-bit
    commit: 5b81bf7a5a5d9f7c3513810efdef47cdb4e28239
  - name: podinfo
    repository: https://github.com/stefanprodan/podinfo
    path: charts/podinfo
    commit: eec06d1ea459af4cb4e10e806f8be7c7bd58b361
    set: [redis.enabled=true, hpa.enabled=true, hpa.cpu=80, serviceAccount.enabled=true, hooks.postInstall.job.enabled=true]
  - name: pushgateway
    repository: https://github.com/prometheus-community/helm-charts
    path: charts/prometheus-pushgateway
    commit: cf408a290aec489277a94450bb3511432477a53a
    set: [persistentVolume.enabled=true, webConfiguration.basicAuthUsers.tester=not-a-real-password]
  - name: sealed-secrets
    repository: https://github.com/bitnami-labs/sealed-secrets
    path: helm/sealed-secrets
    commit: 86671a8851be1e6c2dfef4e12e2d7c19ed24ac94
