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
      - uses: actions/checkout@v7
      - run: cargo build --locked --release
      - id: list
        run: echo "shards=$(target/release/syncproof list --format github-matrix --shard-count 4)" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        with:
          name: program
          path: target/release/syncproof

  # The main fault and its remedies, on every pair of versions.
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
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: program
      - run: chmod +x syncproof
      - run: ./syncproof run suites/late-rights.yaml --provider kind --argocd-manifests "$UPSTREAM" --out out
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: versions-${{ matrix.argocd }}-${{ matrix.kubernetes }}
          path: out

  # A release of Argo CD needs none of ours.
  newest-argocd:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        provider: [kind, local]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: program
      - run: chmod +x syncproof
      # By number, since a patch of an older line can be the latest by date.
      - name: Find the newest release
        shell: bash
        run: |
          tag=$(gh release list --repo argoproj/argo-cd --exclude-drafts --exclude-pre-releases --json tagName --jq '.[].tagName' |
            grep -E '^v[0-9]+\.[0-9]+\.[0-9]+$' | sort --version-sort | tail -n 1)
          echo "NEWEST=${tag#v}" >>"$GITHUB_ENV"
        env:
          GH_TOKEN: ${{ github.token }}
      - run: ./syncproof run suites/late-rights.yaml --provider ${{ matrix.provider }} --argocd "$NEWEST" --out out
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: newest-argocd-${{ matrix.provider }}
          path: out

  existing:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: program
      - run: chmod +x syncproof
      - run: kind create cluster --wait 5m --kubeconfig "$RUNNER_TEMP/kubeconfig"
      - name: The main fault is found, and nothing of ours stays
        shell: bash
        run: |
          listing() {
            kubectl --kubeconfig "$RUNNER_TEMP/kubeconfig" get --all-namespaces --output name \
              namespaces,crds,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,configmaps,services,deployments | sort
          }
          listing >"$RUNNER_TEMP/before"
          status=0
          ./syncproof check charts/late-rights/faulty --mode gated+acm-less \
            --provider existing --kubeconfig "$RUNNER_TEMP/kubeconfig" --out out || status=$?
          test "$status" = 1
          jq --exit-status 'any(.scenarios[].findings[]; .code == "deadlock")' out/report.json
          listing | diff "$RUNNER_TEMP/before" -
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: existing
          path: out

  existing-in-depth:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - run: sudo apt-get update && sudo apt-get install --yes debian-archive-keyring mmdebstrap
      - run: cargo test --locked --test product -- --ignored --nocapture 'existing::'
        env:
          SYNCPROOF_IMAGES: assembled

  # With both image stores, whichever the runner's own Docker has.
  published-path:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: program
      - run: chmod +x syncproof
      - run: sudo apt-get update && sudo apt-get install --yes debian-archive-keyring mmdebstrap
      - run: sudo scripts/published-path ./syncproof

  # Built as a release is, so that no tag is the first to try it.
  linux-arm:
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 120
    env:
      TARGET: aarch64-unknown-linux-musl
      TARGET_CC: musl-gcc
    steps:
      - uses: actions/checkout@v7
      - run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: rustup target add "$TARGET"
      - run: cargo build --locked --release --target "$TARGET"
      - run: sudo apt-get install --yes redis-server
      - run: target/"$TARGET"/release/syncproof run suites/late-rights.yaml --provider kind --out out/kind
      - run: target/"$TARGET"/release/syncproof run suites/late-rights.yaml --provider local --out out/local
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: linux-arm
          path: out

  # These runners have no Docker.
  macos-arm:
    runs-on: macos-26
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
      - run: brew install redis
      - run: cargo build --locked
      - run: cargo test --locked --lib
      - run: target/debug/syncproof doctor
      - run: target/debug/syncproof run suites/late-rights.yaml --provider local --out out
      - name: The install script and the Action work with macOS's tools
        run: cargo test --locked --test product 'installation::'
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: macos-arm
          path: out

  fixes:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - run: cargo test --locked --test product -- --ignored --nocapture 'fix::'

  crate:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - name: The crate builds from its own files
        run: cargo package --locked
      - name: It is under half of the 10 MB that a crate may have
        run: test "$(stat --format %s target/package/syncproof-*.crate)" -lt 5000000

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
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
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
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: shard-${{ matrix.shardIndex }}
          path: kind

  report:
    needs: suites
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: program
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - run: chmod +x syncproof
      - run: ./syncproof report shards --out merged
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          path: merged

  slow-tests:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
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
      - uses: actions/checkout@v7
      - name: A harmed server never gets the chart blamed
        run: cargo test --locked --test product -- --ignored --nocapture 'grid::'
        env:
          GRID_SEED: ${{ github.run_number }}
          GRID_CELLS: all
          GRID_JOBS: 2
      - uses: actions/upload-artifact@v7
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
      - uses: actions/checkout@v7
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
      - uses: actions/upload-artifact@v7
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
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          name: program
      - run: chmod +x syncproof
      - run: scripts/public-charts "$RUNNER_TEMP/charts"
      - run: ./syncproof run "$RUNNER_TEMP/charts/suite.yaml" --provider local --out out
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: public-charts
          path: out
