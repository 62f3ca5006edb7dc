- id: syncproof
  name: syncproof
  description: Proves that the changed charts converge under a real Argo CD
  entry: scripts/launch check
  language: script
  # The program finds what changed. pre-commit would skip a commit that only deletes files.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
