# What a site with no way out needs mirrored.
version: 1
defaults:
  nightly: true
  modes: [disconnected]
  steps: [install]
  timeout: 2m
scenarios:
  - subject: ../charts/stray-images
    set: [registry=@registry@]
    expect: {findings: [image-not-mirrored], mentions: ["migrate:2, which Job/stray-images/migrate", "report:3, which CronJob/stray-images/report"]}
  - {name: stray-images-fixed, subject: ../charts/stray-images, set: [registry=@registry@, fixed=true]}

  - subject: ../charts/remote-child/application.yaml
    repoAliases: [https://git.example.invalid/team/settings=../charts/remote-child/settings]
    expect: {findings: [egress], mentions: [charts.example.invalid, Application/argocd/remote-child]}
  - name: remote-child-mirrored
    subject: ../charts/remote-child/application.yaml
    repoAliases:
      - https://git.example.invalid/team/settings=../charts/remote-child/settings
      - https://charts.example.invalid/stable=../charts/required-value
    steps: [install, assert: {eventually: {object: ConfigMap/settings, has: {data: {domain: shop.example}}}}]
