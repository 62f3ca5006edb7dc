# The user's own commands, and a chart's test hooks.
version: 1
defaults:
  nightly: true
  subject: ../charts/test-hooks
scenarios:
  - name: test-hook-fails
    helmTest: true
    steps: [install]
    expect:
      findings: [assertion-failed]
      mentions: [the test hook Pod/test-hooks/greets, it said goodbye]
      except: &simulated [{provider: local, verdict: inconclusive, mentions: [Use --provider kind]}]
  - name: test-hook-succeeds
    helmTest: true
    set: [fixed=true]
    steps: [install, delete]
    expect: {mentions: [the test hooks succeeded], except: *simulated}
  - name: command-fails
    steps:
      - install
      - &greets {run: 'kubectl get configmap settings --namespace "$NAMESPACE" --output yaml | grep "GREETING: hello"'}
    expect: {findings: [assertion-failed], mentions: [exited with 1]}
  - name: command-succeeds
    set: [fixed=true]
    steps: [install, *greets]
    expect: {mentions: [the commands exited with 0]}
  - name: command-changes-what-is-healed
    set: [fixed=true]
    steps:
      - install
      - run: kubectl patch configmap settings --namespace "$NAMESPACE" --patch '{"data":{"GREETING":"mine"}}'
      - *greets
      - settle
  - name: command-never-ends
    timeout: 30s
    steps: [install, {run: sleep 600}]
    expect: {findings: [assertion-failed], mentions: [did not end within 30s]}
  - name: command-not-found
    steps: [install, {run: no-such-program}]
    expect: {verdict: inconclusive, mentions: [cannot find or start]}
