# Syncs that wait for ever, and those that only look as if they might.
version: 1
defaults:
  nightly: true
  steps: [install]
  timeout: 2m
scenarios:
  # A Job makes the Secret that a Deployment needs (jumpstarter-dev/jumpstarter-controller).
  - name: secret-job-post-sync
    subject: ../charts/secret-job
    set: [order=post-sync]
    verifyAdvice: true
    simulate: &makes-the-secret
      - workload: Job/make-secret
        creates: [{apiVersion: v1, kind: Secret, metadata: {name: signing}, stringData: {key: declared}}]
    expect: {findings: [deadlock], advicePasses: true, mentions: [Secret/secret-job/signing, likely producer, templates/job.yaml]}
  - name: secret-job-before-account
    subject: ../charts/secret-job
    set: [order=before-account]
    verifyAdvice: true
    simulate: *makes-the-secret
    expect: {findings: [deadlock], advicePasses: true, mentions: [Move ServiceAccount/secret-job/secret-maker, Move RoleBinding]}
  - name: secret-job-before-binding
    subject: ../charts/secret-job
    set: [order=before-binding]
    verifyAdvice: true
    simulate: *makes-the-secret
    expect: {findings: [forbidden, sync-failed], advicePasses: true, mentions: [Move RoleBinding/secret-job/secret-maker]}
  - name: secret-job-fixed
    subject: ../charts/secret-job
    simulate: *makes-the-secret
  - name: secret-job-undeclared
    subject: ../charts/secret-job
    expect:
      except: [{provider: local, verdict: inconclusive, mentions: [--provider kind, --simulate]}]

  - subject: ../charts/late-secret
    verifyAdvice: true
    expect: {findings: [deadlock], advicePasses: true, mentions: [Secret/late-secret/broker, progressDeadlineSeconds]}
  - {name: late-secret-fixed, subject: ../charts/late-secret, set: [fixed=true]}

  - subject: ../charts/early-hook
    verifyAdvice: true
    expect: {findings: [deadlock], advicePasses: true, mentions: [ServiceAccount/early-hook/inspector]}
  - name: early-hook-as-pod
    subject: ../charts/early-hook
    set: [pod=true]
    verifyAdvice: true
    expect: {findings: [deadlock], advicePasses: true, mentions: [Move ServiceAccount/early-hook/inspector]}
  # As a hook the claim would be deleted on every sync, so the Job is what moves.
  - name: early-hook-needs-claim
    subject: ../charts/early-hook
    set: [fixed=true, claim=true]
    verifyAdvice: true
    expect: {findings: [deadlock], advicePasses: true, mentions: [Move Job/early-hook/preflight]}
  - {name: early-hook-fixed, subject: ../charts/early-hook, set: [fixed=true]}

  - subject: ../charts/early-claim
    verifyAdvice: true
    expect: {findings: [deadlock], advicePasses: true, mentions: [PersistentVolumeClaim/early-claim/files]}
  - {name: early-claim-fixed, subject: ../charts/early-claim, set: [fixed=true]}

  # Upstream's documented check lets a wave start behind a child that cannot be applied (argoproj/argo-cd#27917).
  - name: gate-opens-early
    subject: ../charts/gating-off
    values: &served [../charts/gating-off/ci/served-values.yaml]
    set: [first=invalid]
    modes: [gated]
    gateScript: upstream
    expect: {findings: [gate-violated, sync-failed], mentions: [Service/gating-off/database]}
  - {name: gate-opens-in-time, subject: ../charts/gating-off, values: *served, set: [first=quick], modes: [gated], gateScript: upstream}

  - {subject: ../charts/slow-start}
  - name: slow-job
    subject: ../charts/slow-start
    set: [job=true, seconds=0]
    simulate: [{workload: Job/warm-up, takes: 12s, creates: [{apiVersion: v1, kind: Secret, metadata: {name: warm}}]}]
  - name: too-slow
    subject: ../charts/slow-start
    set: [seconds=300]
    timeout: 40s
    expect: {findings: [timeout], mentions: [Deployment/slow-start/cache]}

  # Two webhooks race (cert-manager/trust-manager#175).
  - name: webhooks-without-waves
    subject: ../charts/two-webhooks
    perturb: true
    timeout: 6m
    expect:
      findings: [webhook-unavailable]
      mentions: [certificates.trust.syncproof.test]
  - name: webhooks-with-waves
    subject: ../charts/two-webhooks
    set: [waves=true]
    perturb: true
    timeout: 6m
    expect: {mentions: [held back], except: [{provider: local, verdict: inconclusive, mentions: [--provider kind]}]}
