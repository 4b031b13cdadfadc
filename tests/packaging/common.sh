# shellcheck shell=bash
# Sourced by the checks of the packaging lane, which work in the current directory.

# shellcheck source=tools/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../tools/common.sh"
consumer=$root/tests/packaging/consumer
export XDG_CACHE_HOME=$PWD/cache
trap 'echo "failed: $BASH_COMMAND" >&2' ERR
set -o errtrace

# Sets $flags to what pkg-config says, given these arguments.
ask_pkg_config() {
  # shellcheck disable=SC2034 # for the caller
  mapfile -t flags < <(pkg-config --cflags --libs "$@" | xargs -n1)
}

expect_shared() { [[ $(readelf --dynamic "$1") == *'[libmarkword.so.2]'* ]]; }
expect_static() { [[ $(readelf --dynamic "$1") != *libmarkword* ]]; }

# For a command that ends in c_user. The mutex's bias shows in the linked counter, and the counters
# are printed once.
expect_one_runtime() {
  MARKWORD_STATS=on "$@" >output 2>&1
  [[ $(grep -o 'biases=[0-9]*' output | xargs) == 'biases=2 biases=2' ]]
}

# use_from_cmake DIRECTORY [CMAKE_OPTION...]
use_from_cmake() {
  cmake -G Ninja -S "$consumer" -B "$@"
  cmake --build "$1"
  ctest --test-dir "$1" --output-on-failure --no-tests=error
}
