#!/usr/bin/env python3
"""Plants each fault of faults.py in a copy of the source, and expects the explorer to catch it."""

import argparse
import filecmp
import os
import shutil
import subprocess
import sys
from pathlib import Path

from faults import FAULTS, Fault

ROOT = Path(__file__).resolve().parents[2]
WORK = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve() / "mutation"
SOURCE = WORK / "source"
BUILD = WORK / "build"
EXPLORER = "tests/explorer/explore"


def run(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def copy_source() -> None:
    """Undoes any fault, and leaves the other files alone so that they are not compiled again."""
    listing = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listing.split("\0"):
        original, copy = ROOT / name, SOURCE / name
        if original.is_file() and not (copy.exists() and filecmp.cmp(original, copy, False)):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, copy)


def first_failure(*scenarios: str) -> str | None:
    """Explores as far as the lane does by default."""
    run("ninja", "-C", BUILD, EXPLORER)
    done = subprocess.run([BUILD / EXPLORER, *scenarios], capture_output=True, text=True)
    if done.returncode == 0:
        return None
    if done.returncode != 1:
        sys.exit(f"the explorer did not run:\n{done.stderr}")
    *_, why, replay = done.stdout.splitlines()
    return f"{replay.split()[-1]}: {why}"


def is_caught(fault: Fault) -> bool:
    copy_source()
    file = SOURCE / fault.file
    file.write_text(file.read_text().replace(fault.right, fault.wrong))
    failure = first_failure(fault.scenarios)
    print(f"{fault.name}: " + (f"caught by {failure}" if failure else "SURVIVED"), flush=True)
    return failure is not None


def main() -> int:
    by_name = {fault.name: fault for fault in FAULTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help="by default, all")
    names = parser.parse_args().names or list(by_name)
    for name in names:
        if name not in by_name:
            parser.error(f"no fault '{name}'; expected some of: {' '.join(by_name)}")
        fault = by_name[name]
        if (ROOT / fault.file).read_text().count(fault.right) != 1:
            sys.exit(f"{name} is out of date: {fault.file} must have {fault.right!r} exactly once")

    copy_source()
    if not (BUILD / "build.ninja").exists():
        run("meson", "setup", BUILD, SOURCE, "-Dtools=false")
    if failure := first_failure(*{by_name[name].scenarios for name in names}):
        sys.exit(f"the explorer fails with no fault planted, in {failure}")
    caught = sum(is_caught(by_name[name]) for name in names)
    print(f"{caught} of {len(names)} faults were caught")
    return 0 if caught == len(names) else 1


if __name__ == "__main__":
    sys.exit(main())
