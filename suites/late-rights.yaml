# The controller's rights arrive too late (validatedpatterns/patterns-operator#887), and its remedies.
version: 1
defaults:
  nightly: true
  subject: ../charts/late-rights/faulty
  values: [../charts/late-rights/faulty/ci/served-values.yaml]
  timeout: 3m
scenarios:
  - name: faulty
    nightly: false
    modes: [clean, gated, disconnected, acm-less]
    expect:
      except:
        - modes: [acm-less]
          findings: [forbidden]
          converges: true
          mentions: ["argocd:argocd-application-controller may not create ServiceAccount/imperative/runner"]

  # From 3.4 a wave with a refused object still waits for its other objects, so the retry never comes.
  - name: faulty
    modes: [gated+acm-less]
    argocd: ["3.4", "3.3"]
    verifyAdvice: true
    expect:
      findings: [forbidden, deadlock]
      converges: false
      advicePasses: true
      mentions: [ServiceAccount/imperative/runner, Deployment/imperative/worker, wave 0 of, the retry never comes,
        Move ClusterRoleBinding/pattern-admin]
      except:
        - {argocd: ["3.3", "3.1", "2.12"], findings: [forbidden], converges: true, advicePasses: true}

  - name: remedy-a
    prerequisites: [../charts/late-rights/remedy-a.yaml]
    modes: &everywhere [clean, gated, acm-less, disconnected, gated+acm-less+disconnected]
  - name: remedy-b
    subject: ../charts/late-rights/remedy-b
    modes: *everywhere
  - name: interim
    values: &interim [../charts/late-rights/faulty/ci/served-values.yaml, ../charts/late-rights/interim-values.yaml]
    modes: *everywhere
  - name: interim-other-instance
    values: *interim
    modes: [acm-less]
    argocdInstance: team-gitops
    expect: {findings: [forbidden], mentions: [team-gitops-argocd-application-controller, another Argo CD instance]}

  - name: allowed
    modes: [acm-less]
    allow: [{code: forbidden, object: ServiceAccount/imperative/*, reason: a retry cures it}]
    expect: {mentions: ["forbidden (a retry cures it)"]}

  # A user who is stuck gets out by ending the sync and moving to the mended chart.
  - name: recovery
    nightly: false
    subject: ../charts/late-rights/remedy-b
    upgradeFrom: ../charts/late-rights/faulty
    modes: [gated+acm-less]
    steps: [install, terminate, upgrade]

  - name: gating-off
    subject: ../charts/gating-off
    values: [../charts/gating-off/ci/served-values.yaml]
    modes: [clean, gated]
    requireOrder: true
    expect:
      except:
        - {modes: [clean], findings: [gate-violated], mentions: [Application/argocd/first]}
---
# Disconnected users get a mended chart only by mirroring it.
defaults:
  nightly: true
  subject: "@charts@/late-rights@0.9.*"
  values: [../charts/late-rights/mirrored-values.yaml]
  mirrorCharts: [../charts/late-rights/faulty]
  modes: [acm-less+disconnected]
  timeout: 3m
scenarios:
  - name: old-mirror-range
    expect: {findings: [forbidden]}
  - name: old-mirror-pinned-to-b
    subject: "@charts@/late-rights@0.9.1"
    expect: {findings: [render-error], mentions: [0.9.1]}
  - name: old-mirror-interim
    values: [../charts/late-rights/mirrored-values.yaml, ../charts/late-rights/interim-values.yaml]
  - name: new-mirror
    mirrorCharts: &both [../charts/late-rights/faulty, ../charts/late-rights/remedy-b]
  - name: upgrade-after-mirroring
    upgradeFrom: 0.9.0
    steps: [install, mirror: *both, upgrade]
  - name: upgrade-without-mirroring
    upgradeFrom: 0.9.0
    steps: [install, upgrade]
    expect: {findings: [render-error], mentions: [still resolves to 0.9.0]}
