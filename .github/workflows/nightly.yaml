name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
env:
  UPSTREAM: https://raw.githubusercontent.com/argoproj/argo-cd/v@version@/manifests/core-install.yaml
jobs:
  build:
    runs-on: ubuntu-latest
    outputs:
      shards: ${{ steps.list.outputs.shards }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --locked --release
      - id: list
        run: echo "shards=$(target/release/syncproof list --format github-matrix --shard-count 4)" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v4
        with:
          name: program
          path: target/release/syncproof

  # The main fault and its remedies in every mode, on every pair of versions.
  versions:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        argocd: ["3.4", "3.3", "3.1", "2.12"]
        kubernetes: ["1.34", "1.33", "1.32"]
    env:
      SYNCPROOF_ARGOCD: ${{ matrix.argocd }}
      SYNCPROOF_KUBERNETES: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: program
      - run: chmod +x syncproof
      - run: ./syncproof run suites/late-rights.yaml --provider kind --argocd-manifests "$UPSTREAM" --out out
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: versions-${{ matrix.argocd }}-${{ matrix.kubernetes }}
          path: out

  suites:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.build.outputs.shards) }}
    env:
      SYNCPROOF_SHARD_INDEX: ${{ matrix.shardIndex }}
      SYNCPROOF_SHARD_COUNT: ${{ matrix.shardCount }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: program
      - run: chmod +x syncproof
      - name: On kind, with upstream's manifests
        run: ./syncproof run --provider kind --argocd-manifests "$UPSTREAM" --out kind
      - name: On local, with our own manifests
        run: ./syncproof run --provider local --out local
      - name: On local, with no early stop
        run: ./syncproof run --provider local --no-early-stop --out patient
      - name: All three agree
        run: scripts/compare-verdicts {kind,local,patient}/report.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shardIndex }}
          path: kind

  report:
    needs: suites
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: program
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: chmod +x syncproof
      - run: ./syncproof report shards --out merged
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: merged

  slow-tests:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Our resource definitions have upstream's fields
        run: |
          for version in $(yq '.argocd[].version' clusters/pins.yaml); do
            curl --fail --silent --location --output "$RUNNER_TEMP/$version.yaml" "${UPSTREAM/@version@/$version}"
          done
          SYNCPROOF_ARGOCD_MANIFESTS="$RUNNER_TEMP/@version@.yaml" cargo test --locked --lib -- --ignored
      - name: The manual's examples work
        run: cargo test --locked --test product -- --ignored 'docs::'

  grid:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - name: A harmed server never gets the chart blamed
        run: cargo test --locked --test product -- --ignored --nocapture 'grid::'
        env:
          GRID_SEED: ${{ github.run_number }}
          GRID_CELLS: all
          GRID_JOBS: 2
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: grid
          path: target/tmp/grid

  mutations:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    env:
      MUTATIONS_SEED: ${{ github.run_number }}
      MUTATIONS_WIDTH: 3
    steps:
      - uses: actions/checkout@v4
      - name: Clone the public charts
        run: |
          yq '.public[] | [.name, .repository, .path, .commit] | join(" ")' harness/tests/mutations/subjects.yaml |
            while read -r name repository path commit; do
              git clone --quiet --bare --filter=blob:none "$repository" "$RUNNER_TEMP/clones/$name"
              mkdir -p "$RUNNER_TEMP/public/$name"
              git -C "$RUNNER_TEMP/clones/$name" archive "$commit:$path" | tar -x -C "$RUNNER_TEMP/public/$name"
            done
        shell: bash
      - name: No mutant passes
        run: cargo test --locked --test mutations -- --ignored --nocapture
        env:
          MUTATIONS_PUBLIC: ${{ runner.temp }}/public
          MUTATIONS_OUT: ${{ runner.temp }}/mutations
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: mutations
          path: ${{ runner.temp }}/mutations

  # Popular charts, at pinned commits and with their default values.
  public-charts:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: program
      - run: chmod +x syncproof
      - run: scripts/public-charts "$RUNNER_TEMP/charts"
      - run: ./syncproof run "$RUNNER_TEMP/charts/suite.yaml" --provider local --out out
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: public-charts
          path: out
