# shellcheck shell=bash
# Sourced by the scripts in tools/ and by the lanes in tests/lanes/.

set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
build=$(realpath -m "${BUILD_DIR:-$root/build}")
export BUILD_DIR=$build
cache=${XDG_CACHE_HOME:-$HOME/.cache}/markword
PATH=$PATH:$cache/ruff/bin

# In a container, the tests still need bias. Filters that they add themselves are not trusted.
MARKWORD_TRUSTED_FILTERS=$(awk '$1 == "Seccomp_filters:" { n = $2 } END { print n + 0 }' /proc/self/status)
export MARKWORD_TRUSTED_FILTERS

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# Ends a lane that cannot run on this machine.
skip() {
  echo "${0##*/}: skipped: $*"
  exit 77
}

# Answers --help with the comment at the top of the script.
offer_help() {
  if [[ ${1:-} == -h || ${1:-} == --help ]]; then
    sed -n '1d; /^#/!q; s/^# \?//p' "$0"
    exit 0
  fi
}

# copy_source DIRECTORY
# The working tree, without what has been built in it.
copy_source() {
  if [[ -e $root/.git ]]; then
    git -C "$root" ls-files -z --cached --others --exclude-standard |
      tar c -C "$root" --null --files-from - --ignore-failed-read
  else
    tar c -C "$root" --anchored --exclude './build*' .
  fi | tar x -C "$1"
}

# configure DIRECTORY [MESON_OPTION...]
configure() {
  if [[ ! -f $1/build.ninja ]]; then
    meson setup "$1" "$root" -Dtests=true "${@:2}"
  elif (($# > 1)) || [[ ! -d $1/tests ]]; then
    meson configure "$1" -Dtests=true "${@:2}"
  fi
}

# run_tests DIRECTORY [MESON_TEST_OPTION...]
# Builds and runs Meson tests, and adds their results to the totals of tools/check.
run_tests() {
  local logs status=0
  rm -f "$1"/meson-logs/testlog*.json
  meson test --print-errorlogs -C "$@" || status=$?
  logs=("$1"/meson-logs/testlog*.json)
  [[ -s ${logs[0]} ]] || die "no test ran in $1"
  sed -E 's/.*"result": "([A-Z]+)".*/\1/' "${logs[@]}" >>"${CHECK_RESULTS:-/dev/null}"
  return "$status"
}
