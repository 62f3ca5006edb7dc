name: pull request
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          go env GOPATH | sed 's|$|/bin|' >>"$GITHUB_PATH"
      - run: scripts/lint
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: SYNCPROOF_PROVIDER=local cargo test --locked
      - run: SYNCPROOF_PROVIDER=kind cargo test --locked --test conformance -- late-rights::faulty
      - run: cargo test --locked --test product -- --ignored 'kind::'
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: reports
          path: target/syncproof
  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          arguments: check charts/one-deployment
