"""Runs the explorer, for the two commands that test it."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve()
EXPLORER = "tests/explorer/explore"


class Failure(NamedTuple):
    scenario: str
    seed: int
    why: str

    def __str__(self) -> str:
        return f"{self.scenario}, seed {self.seed}: {self.why}"


def run(*command: str | Path, stdin: str = "", **variables: str) -> str:
    done = subprocess.run(
        command, cwd=ROOT, input=stdin, env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout[-3000:]}{done.stderr}")
    return done.stdout


def first_failure(
    explorer: Path, scenarios: Iterable[str], seeds: range, **harm: str
) -> Failure | None:
    """With these variables set. The failure must be their doing."""
    command = [str(explorer), f"--seed={seeds.start}", f"--seeds={len(seeds)}", *scenarios]
    done = subprocess.run(command, env=os.environ | harm, capture_output=True, text=True)
    if done.returncode == 0:
        return None
    if done.returncode != 1:
        sys.exit(f"the explorer did not run:\n{done.stderr}")
    *_, why, last_line = done.stdout.splitlines()
    _, *replay = last_line.split()
    run(*replay)
    return Failure(replay[-1], int(replay[2]), why)
