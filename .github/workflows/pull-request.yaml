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
      - uses: actions/checkout@v7
      - run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          go env GOPATH | sed 's|$|/bin|' >>"$GITHUB_PATH"
      - run: scripts/lint
  # On their own runners, because the C in our dependencies needs each target's compiler.
  type-check:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm}
          - {target: aarch64-apple-darwin, runner: macos-26}
    steps:
      - uses: actions/checkout@v7
      - run: cargo check --locked --all-targets --target ${{ matrix.target }}
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - run: SYNCPROOF_PROVIDER=local cargo test --locked
      - run: SYNCPROOF_PROVIDER=kind cargo test --locked --test conformance -- late-rights::faulty
      - run: cargo test --locked --test product -- --ignored 'kind::'
      - uses: actions/upload-artifact@v7
        if: failure()
        with:
          name: reports
          path: target/syncproof
  action:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ./
        with:
          arguments: check charts/one-deployment
