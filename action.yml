name: syncproof
description: Proves that charts converge under a real Argo CD on kind
inputs:
  arguments:
    description: A `check` or `run` command line, without the program's name. Quotes group words; nothing is expanded.
    default: check
  out:
    description: The folder for reports, histories and logs
    default: syncproof-out
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "hash=$(find Cargo.lock clusters harness -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum | cut -c-16)" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        key: syncproof-${{ runner.os }}-${{ steps.source.outputs.hash }}
        path: |
          ~/.cache/syncproof-action
          ~/.cache/syncproof/programs
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root ~/.cache/syncproof-action
    - shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        SYNCPROOF_OUT: ${{ inputs.out }}
        SYNCPROOF_PROVIDER: kind
      # xargs would turn every exit code into 123, so it only splits the words.
      run: |
        mapfile -d '' words < <(xargs printf '%s\0' <<<"$ARGUMENTS")
        ~/.cache/syncproof-action/bin/syncproof "${words[@]}"
