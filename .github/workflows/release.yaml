name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
env:
  REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}
jobs:
  program:
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      matrix:
        # With musl the programs are static, and need no C library from the user's machine.
        include:
          - {platform: x86_64-linux, target: x86_64-unknown-linux-musl, runner: ubuntu-24.04, provider: kind}
          - {platform: aarch64-linux, target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm, provider: kind}
          - {platform: aarch64-darwin, target: aarch64-apple-darwin, runner: macos-26, provider: local}
    env:
      TARGET: ${{ matrix.target }}
      # Rust's own minimum. The C in our dependencies would take the runner's version.
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v7
      - name: The tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo TARGET_CC=musl-gcc >>"$GITHUB_ENV"
      - if: runner.os == 'macOS'
        run: brew install redis
      - run: rustup target add "$TARGET"
      - run: scripts/name-repository "$REPOSITORY_URL"
      - run: cargo build --locked --release --target "$TARGET"
      - name: The program is static
        if: runner.os == 'Linux'
        run: file target/"$TARGET"/release/syncproof | grep -E 'static(ally|-pie) linked'
      - run: target/"$TARGET"/release/syncproof run suites/late-rights.yaml --provider ${{ matrix.provider }}
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: target/${{ matrix.target }}/release/syncproof
          if-no-files-found: error

  publish:
    needs: program
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
      - uses: actions/download-artifact@v8
        with:
          path: ${{ runner.temp }}/programs
      - run: scripts/name-repository "$REPOSITORY_URL"
      - run: |
          cargo package --locked --allow-dirty
          mkdir dist
          cp target/package/*.crate dist/
      - run: scripts/assemble-release "$REPOSITORY_URL" "$RUNNER_TEMP/programs" dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --generate-notes --verify-tag
        env:
          GH_TOKEN: ${{ github.token }}

  # As a user gets it. The files of a private repository's release need a login.
  install:
    needs: publish
    if: ${{ !github.event.repository.private }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-26]
    steps:
      - shell: bash
        run: curl --fail --silent --show-error --location "$REPOSITORY_URL/releases/download/$GITHUB_REF_NAME/install.sh" | sh
