#!/usr/bin/env bash
# A set-ID program ignores the MARKWORD_ variables, and says nothing about them. This one is
# set-group-ID, which the kernel marks as it does set-user-ID, so it can still read the build tree.
set -euo pipefail

directory=$(mktemp -d "$1.XXXXXX")
trap 'rm -r "$directory"' EXIT
program=$directory/program
cp "$1" "$program"

skip() {
  echo "skipped: $1"
  exit 77
}

expect() {
  [[ $1 == "$2" ]] || {
    echo "expected '$2', got '$1'"
    exit 1
  }
}

expect "$(MARKWORD_BIAS=off "$program" 2>&1)" 'secure=0 bias=off'

other_group=$(id -G | awk '{ print $2 }')
chgrp "${other_group:-65534}" "$program" || skip 'needs root, or a second group'
chmod g+s "$program"
[[ $("$program") == secure=1* ]] || skip 'set-group-ID has no effect here'
expect "$(MARKWORD_BIAS=off MARKWORD_STATS=on MARKWORD_NONSENSE=1 "$program" 2>&1)" 'secure=1 bias=on'

export MARKWORD_PROFILE=$directory/profile MARKWORD_PROFILE_SIZE=4K
"$program" >/dev/null
expect "$(ls "$directory")" program
"$1" >/dev/null
expect "$(ls "$directory")" $'profile\nprogram'
