name: syncproof
on:
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
jobs:
  converge:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          key: syncproof-@version@
          path: |
            ~/.cargo/bin/syncproof
            ~/.cache/syncproof/programs
      - run: command -v syncproof || cargo install syncproof --locked --version @version@
      - run: syncproof run --provider kind --out "$RUNNER_TEMP/syncproof"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: syncproof
          path: ${{ runner.temp }}/syncproof
