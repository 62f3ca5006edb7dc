# The kinds of children that a GitOps repository has. What needs a Git history is in harness/tests/product/revisions.rs.
version: 1
defaults:
  nightly: true
  subject: ../charts/everyday-children
  repoAliases: [https://git.example.invalid/team/gitops=../charts/everyday-children/services]
  timeout: 2m
scenarios:
  - name: ssh
    modes: [disconnected]
    set:
      - children.shop.url=git@git.example.invalid:team/gitops.git
      - children.billing.url=ssh://deploy@git.example.invalid:2222/team/gitops
  - name: ssh-faulty
    set: ["children.shop.url=git@git.example.invalid:team/gitops.git,children.shop.path=invalid"]
    expect: {findings: [sync-failed], mentions: [Service/everyday-children/web]}
  - name: ssh-not-served
    set: ["children.shop.url=git@git.example.invalid:team/other.git"]
    expect: {verdict: inconclusive, mentions: [an SSH URL, --repo-alias]}

  - name: manual
    modes: [gated]
    set: ["children.shop.manual=true,children.billing.manual=true,children.billing.wave=1"]
    expect: {mentions: [synced by hand]}
  - name: manual-faulty
    set: ["children.shop.manual=true,children.shop.path=invalid"]
    expect: {findings: [sync-failed], mentions: [Service/everyday-children/web]}
  - name: manual-generated
    set: ["generated=true,url=git@git.example.invalid:team/gitops.git"]
    steps: [install, assert: {always: {object: ConfigMap/billing}}]
    expect: {mentions: [synced by hand]}

  - name: one-fault-hides-no-other
    set: ["children.shop.path=absent,children.billing.path=same-port,children.reports.path=needy"]
    expect:
      findings: [render-error, sync-failed]
      mentions: [already allocated, "unless Application/argocd/shop would, which could not be rendered"]

  - name: other-namespace
    set: ["children.shop.namespace=everyday-children,children.shop.project=teams", "sourceNamespaces={everyday-*}"]
    expect: {mentions: [application.namespaces]}
  - name: other-namespace-not-listed
    set: ["children.shop.namespace=everyday-children,children.shop.project=teams", "sourceNamespaces={team-a}"]
    expect: {findings: [sync-failed], mentions: [to use project]}
  - name: other-namespace-not-meant
    set: [children.shop.namespace=everyday-children]
    expect: {verdict: inconclusive, mentions: [sourceNamespaces, --argocd-instance everyday-children]}

  - name: plugin
    set: ["children.reports.path=templated,children.reports.plugin=fill-in"]
    plugins: ["fill-in=sed s/MODE/$ARGOCD_ENV_MODE/ *.yaml.in"]
    steps: [install, settle, assert: {always: {object: ConfigMap/reports, has: {data: {mode: standard}}}}]
  - name: plugin-discovered
    set: [children.reports.path=templated]
    plugins: [../charts/everyday-children/plugin.yaml]
    steps: [install, assert: {always: {object: ConfigMap/reports, has: {data: {mode: discovered}}}}]
  - name: plugin-fails
    set: ["children.reports.path=templated,children.reports.plugin=fill-in"]
    plugins: ["fill-in=cat absent.yaml.in"]
    expect: {findings: [render-error], mentions: [absent.yaml.in]}
  - name: plugin-lacks-a-program
    set: ["children.reports.path=templated,children.reports.plugin=fill-in"]
    plugins: [fill-in=no-such-program]
    expect: {verdict: inconclusive, mentions: [lacks a program]}
  - name: unjudged-child-before-a-later-wave
    modes: [gated]
    set: ["children.reports.path=templated,children.reports.plugin=fill-in,children.shop.path=invalid,children.shop.wave=1"]
    expect: {findings: [sync-failed], mentions: [Service/everyday-children/web]}
  - name: unjudged-child-before-a-later-step
    set: ["children.reports.path=templated,children.reports.plugin=fill-in,children.shop.path=drifting"]
    expect: {findings: [drift]}

  - name: prerequisite-with-a-dependency
    subject: ../charts/overlay
    modes: [disconnected]
    repoAliases: [https://charts.example.invalid/stable=../charts/one-deployment]
    prerequisites: [../charts/everyday-children/services/umbrella]
    steps: [install, assert: {always: {object: Deployment/umbrella/*}}]
  - name: prerequisite-without-its-dependency
    subject: ../charts/overlay
    modes: [disconnected]
    repoAliases: []
    prerequisites: [../charts/everyday-children/services/umbrella]
    expect: {verdict: inconclusive, mentions: [its dependencies could not be had]}
