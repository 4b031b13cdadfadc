"""Types the commands of docs/profiling.md, and expects what it shows, but for the figures."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from profiling import HERE, MARKWORD, Case

DOCS = HERE.parents[1] / "docs"

# A line of source is no figure.
FIGURE = re.compile(r"(?<![:\d])(0x\w+|<?\d[\d.]*( [num]?s\b)?)")

# Where a reader is slower than a script, or a loaded machine slower than the guide.
AWAIT = "until markword dump $! 2>&1 | grep '{}' >/dev/null; do ((SECONDS < 60)); done"
STARTED, STUCK = AWAIT.format(" 9 threads"), AWAIT.format("^Deadlock")


def without_figures(line):
    return FIGURE.sub("N", " ".join(line.split()))


class Guide(Case):
    def test_walk(self):
        blocks = re.findall(r"```console\n(.*?)```", (DOCS / "profiling.md").read_text(), re.S)
        lines = [line for line in "".join(blocks).splitlines() if line not in ("", "...")]
        script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
        script = script.replace("&\n", f"&\n{STARTED}\n").replace("\nsleep 1\n", f"\n{STUCK}\n")
        shutil.copy(DOCS / "examples/shop.c", ".")
        printed = subprocess.check_output(
            ["bash", "-ec", "trap 'jobs -rp | xargs -r kill || true' EXIT\n" + script],
            env=os.environ | {"PATH": f"{Path(MARKWORD).parent}:{os.environ['PATH']}"},
            text=True,
        )
        remaining = map(without_figures, printed.splitlines())
        for line in lines:
            if not line.startswith("$ "):
                self.assertTrue(without_figures(line) in remaining, f"no {line!r} in\n{printed}")
        self.assertRegex(Path("shop.c").read_text(), r"ask_bank\(\);\s+pthread_mutex_lock\(&acc")


if __name__ == "__main__":
    unittest.main()
