name: syncproof
description: Proves that charts converge under a real Argo CD on kind
inputs:
  arguments:
    description: A `check` or `run` command line, without the program's name. Quotes group words; nothing is expanded.
    default: check
  out:
    description: The folder for reports, histories and logs
    default: syncproof-out
  comment:
    description: The name of the pull request comment that holds the verdict and the diff. Empty posts none.
    default: ${{ github.workflow }} / ${{ github.job }} ${{ strategy.job-index }}
  token:
    description: Posts the comment, and needs the right to write to pull requests. Without that right the job only warns.
    default: ${{ github.token }}
runs:
  using: composite
  # The scripts keep to Bash 3.2, which macOS has.
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find Cargo.toml Cargo.lock askama.toml clusters harness -type f -print0 | LC_ALL=C sort -z |
          xargs -0 git hash-object --no-filters | git hash-object --stdin | cut -c-16)
        {
          echo "key=syncproof-$RUNNER_OS-$RUNNER_ARCH-$hash-"
          echo "built=$HOME/.cache/syncproof-action/$hash"
          echo "cache=${SYNCPROOF_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/syncproof}"
        } >>"$GITHUB_OUTPUT"
    - id: restore
      uses: actions/cache/restore@v6
      with:
        key: ${{ steps.source.outputs.key }}
        restore-keys: ${{ steps.source.outputs.key }}
        path: |
          ${{ steps.source.outputs.built }}
          ${{ steps.source.outputs.cache }}/programs
    - id: install
      shell: bash
      env:
        BUILT: ${{ steps.source.outputs.built }}
      # The path names the repository and the ref. `github.action_ref` is the caller's when another action uses this one.
      run: |
        version=$(sed -n '/^version = /{s/.*"\(.*\)"/\1/p;q;}' "$GITHUB_ACTION_PATH/Cargo.toml")
        place='/_actions/([^/]+/[^/]+)/([^/]+)/?$'
        no_release=4
        status=$no_release
        if [[ $GITHUB_ACTION_PATH =~ $place && ${BASH_REMATCH[2]} == "v$version" ]]; then
          folder=$RUNNER_TEMP/syncproof-$version
          status=0
          SYNCPROOF_RELEASES_URL=${SYNCPROOF_RELEASES_URL:-$GITHUB_SERVER_URL/${BASH_REMATCH[1]}/releases} \
            SYNCPROOF_VERSION=$version sh "$GITHUB_ACTION_PATH/scripts/install.sh" "$folder" || status=$?
        fi
        if ((status == no_release)); then
          folder=$BUILT/bin
          if [[ ! -x $folder/syncproof ]]; then
            echo "::notice title=syncproof::This ref is no release, so the program is built from source. A release's tag takes seconds."
            cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$BUILT"
          fi
        elif ((status != 0)); then
          exit "$status"
        fi
        echo "program=$folder/syncproof" >>"$GITHUB_OUTPUT"
    - id: run
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PROGRAM: ${{ steps.install.outputs.program }}
        SYNCPROOF_CACHE_DIR: ${{ steps.source.outputs.cache }}
        SYNCPROOF_COMMENT: ${{ inputs.comment }}
        SYNCPROOF_OUT: ${{ inputs.out }}
        SYNCPROOF_PROVIDER: kind
      # xargs would turn every exit code into 123, so it only splits the words. An open quote must not drop the rest of them.
      run: |
        xargs printf '%s\0' <<<"$ARGUMENTS" >"$RUNNER_TEMP/syncproof-arguments" || exit 2
        words=()
        while IFS= read -r -d '' word; do words+=("$word"); done <"$RUNNER_TEMP/syncproof-arguments"
        "$PROGRAM" "${words[@]}"
    # A cache entry never changes, and a run may stop before it has every program. So the key names what the entry holds.
    - id: contents
      if: always() && steps.install.outcome == 'success'
      shell: bash
      env:
        BUILT: ${{ steps.source.outputs.built }}
        KEY: ${{ steps.source.outputs.key }}
        PROGRAMS: ${{ steps.source.outputs.cache }}/programs
        RESTORED: ${{ steps.restore.outputs.cache-matched-key }}
      run: |
        mkdir -p "$BUILT" "$PROGRAMS"
        key=$KEY$(find "$BUILT" "$PROGRAMS" -type f | LC_ALL=C sort | git hash-object --stdin | cut -c-16)
        [[ $key == "$RESTORED" ]] || echo "new-key=$key" >>"$GITHUB_OUTPUT"
    - id: save
      if: always() && steps.contents.outputs.new-key != ''
      uses: actions/cache/save@v6
      with:
        key: ${{ steps.contents.outputs.new-key }}
        path: |
          ${{ steps.source.outputs.built }}
          ${{ steps.source.outputs.cache }}/programs
