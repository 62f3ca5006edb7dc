name: syncproof
on:
  pull_request:
  # Only the default branch's cache reaches every pull request.
  push:
    branches: ["@branch@"]
  workflow_dispatch:
permissions:
  contents: read
  pull-requests: write
jobs:
  converge:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      SYNCPROOF_RELEASES_URL: ${{ vars.SYNCPROOF_RELEASES_URL || '@releases@' }}
      SYNCPROOF_VERSION: "@version@"
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - id: install
        run: |
          : "${SYNCPROOF_RELEASES_URL:?set this repository variable to the release page of syncproof}"
          curl --fail --silent --show-error --location --retry 3 --output "$RUNNER_TEMP/install.sh" \
            "${SYNCPROOF_RELEASES_URL%/}/download/v$SYNCPROOF_VERSION/install.sh"
          sh "$RUNNER_TEMP/install.sh" "$RUNNER_TEMP/bin"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - id: restore
        uses: actions/cache/restore@v6
        with:
          key: syncproof-${{ runner.arch }}-${{ env.SYNCPROOF_VERSION }}-
          restore-keys: syncproof-${{ runner.arch }}-${{ env.SYNCPROOF_VERSION }}-
          path: ~/.cache/syncproof/programs
      - id: run
        run: syncproof run --provider kind --target-branch "$GITHUB_BASE_REF" --comment --out "$RUNNER_TEMP/syncproof"
        env:
          GITHUB_TOKEN: ${{ github.token }}
      # A cache entry never changes, so its key names the programs that it holds.
      - id: contents
        if: always() && steps.install.outcome == 'success'
        run: |
          mkdir -p ~/.cache/syncproof/programs
          hash=$(find ~/.cache/syncproof/programs -type f | sort | sha256sum | cut -c-16)
          echo "key=syncproof-$RUNNER_ARCH-$SYNCPROOF_VERSION-$hash" >>"$GITHUB_OUTPUT"
      - id: save
        if: always() && steps.contents.outcome == 'success' && steps.contents.outputs.key != steps.restore.outputs.cache-matched-key
        uses: actions/cache/save@v6
        with:
          key: ${{ steps.contents.outputs.key }}
          path: ~/.cache/syncproof/programs
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: syncproof
          path: ${{ runner.temp }}/syncproof
