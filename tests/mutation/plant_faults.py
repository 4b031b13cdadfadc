#!/usr/bin/env python3
"""Plants the faults of faults.py in a copy of the source, and expects the explorer to catch each.

They are all built at once, each behind a test of a variable that says which one is in force.
"""

import argparse
import shutil
import sys
from pathlib import Path

from explorer import BUILD, EXPLORER, ROOT, first_failure, run
from faults import FAULTS, Fault

SOURCE = BUILD / "mutation/source"
PLANTED = BUILD / "mutation/build"

SWITCH = """
#ifndef FAULT
#include <stdlib.h>
#include <string.h>
inline const char* const g_fault = getenv("PLANTED_FAULT");
#define FAULT(name) (g_fault != nullptr && strcmp(g_fault, name) == 0)
#endif
"""


def either(fault: Fault) -> str:
    if fault.right.endswith((";", "}")):
        return f'if (FAULT("{fault.name}")) {{ {fault.wrong} }} else {{ {fault.right} }}'
    return f'(FAULT("{fault.name}") ? ({fault.wrong}) : ({fault.right}))'


def plant(file: str, text: str) -> str:
    faults = sorted((f for f in FAULTS if f.file == file), key=lambda f: -len(f.right))
    for fault in faults:
        if text.count(fault.right) != 1:
            sys.exit(f"{fault.name} is out of date: {file} must have {fault.right!r} exactly once")
    for fault in faults:  # The longest first, since one may lie within another.
        text = text.replace(fault.right, either(fault))
    return SWITCH + text


def copy_source() -> None:
    """Leaves files alone that are right already, so that they are not compiled again."""
    faulty = {fault.file for fault in FAULTS}
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listing.split("\0"):
        original, copy = ROOT / name, SOURCE / name
        if not original.is_file():
            continue
        wanted = (
            plant(name, original.read_text()).encode() if name in faulty else original.read_bytes()
        )
        if not copy.exists() or copy.read_bytes() != wanted:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(wanted)
            shutil.copymode(original, copy)


def is_caught(explorers: list[Path], fault: Fault, most_seeds: int) -> bool:
    for seed in range(1, most_seeds + 1):
        for explorer in explorers:
            seeds = range(seed, seed + 1)
            if failure := first_failure(
                explorer, [fault.scenarios], seeds, PLANTED_FAULT=fault.name
            ):
                print(f"{fault.name}: caught by {explorer.name} {failure}", flush=True)
                return True
    print(f"{fault.name}: SURVIVED", flush=True)
    return False


def main() -> int:
    by_name = {fault.name: fault for fault in FAULTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="by default, all")
    parser.add_argument("--seeds", type=int, default=20, help="for each fault (20)")
    arguments = parser.parse_args()
    names = arguments.names or list(by_name)
    for name in set(names) - set(by_name):
        parser.error(f"no fault '{name}'; expected some of: {' '.join(by_name)}")

    copy_source()
    if not (PLANTED / "build.ninja").exists():
        run("meson", "setup", PLANTED, SOURCE, "-Dtools=false", "-Dtests=true")
    targets = [EXPLORER, f"{EXPLORER}-at-random"]
    run("ninja", "-C", PLANTED, *targets)
    explorers = [PLANTED / target for target in targets]
    caught = sum(is_caught(explorers, by_name[name], arguments.seeds) for name in names)
    print(f"{caught} of {len(names)} faults were caught")
    return 0 if caught == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
