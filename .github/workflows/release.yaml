name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
jobs:
  release:
    # The oldest runner, so that the program needs no newer C library than most users have.
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(cargo metadata --no-deps --format-version 1 | jq -r '.packages[0].version')"
      - run: cargo build --locked --release
      - run: target/release/syncproof run suites/late-rights.yaml --provider kind
      - run: |
          cargo package --locked
          mkdir dist
          cp target/package/*.crate dist/
          tar -czf dist/syncproof-x86_64-linux.tar.gz LICENSE README.md -C target/release syncproof
          (cd dist && sha256sum -- * >../SHA256SUMS) && mv SHA256SUMS dist/
      - run: gh release create "$GITHUB_REF_NAME" dist/* --generate-notes --verify-tag
        env:
          GH_TOKEN: ${{ github.token }}
