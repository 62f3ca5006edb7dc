#!/bin/sh
# Installs a released syncproof: install.sh [FOLDER], by default ~/.local/bin.
#
#   SYNCPROOF_RELEASES_URL  the release page, below which each release has download/vVERSION/
#   SYNCPROOF_VERSION       such as 0.1.0
#
# Exits with 4 if the page has no such release, and with 1 on any other failure. A failure changes no installed program.
set -eu

# Filled in by scripts/assemble-release, in the copy on a release page.
own_releases=
own_version=

say() { printf 'syncproof: %s\n' "$1" | sed 's|://[^/ ]*@|://|g' >&2; }

fail() {
  say "$1"
  exit "${2:-1}"
}

platform() {
  system=$(uname -s | tr '[:upper:]' '[:lower:]')
  machine=$(uname -m)
  # Under Rosetta, uname names the emulated processor.
  if [ "$system" = darwin ] && [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then machine=arm64; fi
  [ "$machine" != arm64 ] || machine=aarch64
  echo "$machine-$system"
}

# Leaves the server's answer in $status.
download() {
  case $release in
    http://*) redirects='=http,https' ;;
    *) redirects='=https' ;;
  esac
  status=$(curl --fail --silent --show-error --location --proto-redir "$redirects" --retry 3 --connect-timeout 30 \
    --speed-limit 1 --speed-time 60 --write-out '%{http_code}' --output "$scratch/$1" --url "$release/$1")
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

main() {
  case $#:${1:-} in
    0: | 1:[!-]*) ;;
    *) fail "usage: install.sh [FOLDER]" ;;
  esac
  folder=${1:-$HOME/.local/bin}
  releases=${SYNCPROOF_RELEASES_URL:-$own_releases}
  version=${SYNCPROOF_VERSION:-$own_version}
  version=${version#v}
  [ -n "$releases" ] || fail "set SYNCPROOF_RELEASES_URL to the release page, or use the install.sh that is on it"
  [ -n "$version" ] || fail "set SYNCPROOF_VERSION to the release to install"
  [ ! -d "$folder/syncproof" ] || fail "$folder/syncproof is a folder"
  release=${releases%/}/download/v$version
  asset=syncproof-$(platform).tar.gz

  scratch='' staged=''
  trap 'rm -rf ${scratch:+"$scratch"} ${staged:+"$staged"}' EXIT
  trap 'exit 1' HUP INT TERM
  scratch=$(mktemp -d "${TMPDIR:-/tmp}/syncproof-install.XXXXXX")

  if ! download SHA256SUMS; then
    [ "$status" != 404 ] || fail "there is no release at $release" 4
    fail "could not download $release/SHA256SUMS"
  fi
  expected=$(awk -v asset="$asset" '$2 == asset { print $1 }' "$scratch/SHA256SUMS")
  [ -n "$expected" ] || fail "release $version has no program for $(platform): $release/SHA256SUMS does not list $asset"
  download "$asset" || fail "could not download $release/$asset"
  actual=$(sha256 <"$scratch/$asset")
  [ "$actual" = "$expected" ] || fail "$release/$asset has the checksum $actual, and SHA256SUMS gives $expected"
  tar -xzf "$scratch/$asset" -C "$scratch" syncproof || fail "could not unpack $asset"

  # Tried beside its place: the temporary folder may forbid programs, and only a rename is atomic.
  mkdir -p "$folder"
  staged=$(mktemp "$folder/.syncproof.XXXXXX")
  cp "$scratch/syncproof" "$staged"
  chmod 755 "$staged"
  found=$("$staged" --version) || fail "the program in $asset does not start on this machine"
  [ "$found" = "syncproof $version" ] || fail "$release/$asset holds $found, not $version"
  mv -f "$staged" "$folder/syncproof"
  say "installed $version as $folder/syncproof"
}

# Last, so that a download of this script that is cut short does nothing.
main "$@"
