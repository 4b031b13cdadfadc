"""Usage: race_detectors_test.py PRELOAD PTHREAD_PROGRAM MONITOR_PROGRAM.

Helgrind and DRD are silent on a correct program and find the mistakes in it, as on glibc's locks.
"""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

PRELOAD, PTHREAD_PROGRAM, MONITOR_PROGRAM = (Path(name).resolve() for name in sys.argv[1:])
UNDER_PRELOAD = {"LD_PRELOAD": PRELOAD.name, "LD_LIBRARY_PATH": str(PRELOAD.parent)}

# DRD does not look at the order of locks.
FINDINGS = {
    "helgrind": {"": set(), "race": {"Race"}, "inversion": {"LockOrder"}},
    "drd": {"": set(), "race": {"ConflictingAccess"}, "inversion": set()},
}


class RaceDetectors(unittest.TestCase):
    def output_of(self, tool, *words, env):
        options = [f"--tool={tool}", "--quiet", "--fair-sched=yes", "--gen-suppressions=all"]
        done = subprocess.run(
            ["valgrind", *options, *words],
            env=os.environ | env,
            capture_output=True,
            text=True,
            timeout=100,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    def expect_findings(self, program, env):
        for tool, findings in FINDINGS.items():
            for mistake, kinds in findings.items():
                with self.subTest(tool=tool, mistake=mistake, env=env):
                    output = self.output_of(tool, program, mistake, env=env)
                    found = re.findall(rf"^ +{tool}:(\w+)$", output, re.M | re.I)
                    self.assertEqual(set(found), kinds, output[:4000])

    def test_on_glibc(self):
        self.expect_findings(PTHREAD_PROGRAM, {})

    def test_preloaded(self):
        self.expect_findings(PTHREAD_PROGRAM, UNDER_PRELOAD)

    def test_linked(self):
        for env in {}, {"MARKWORD_BIAS_AFTER": "0"}, UNDER_PRELOAD:
            self.expect_findings(MONITOR_PROGRAM, env)

    def test_only_the_race_detectors_get_glibc_locks(self):
        env = UNDER_PRELOAD | {"MARKWORD_STATS": "on"}
        for tool in *FINDINGS, "memcheck":
            stats = re.findall(r".*: biases=.*", self.output_of(tool, PTHREAD_PROGRAM, env=env))
            self.assertEqual("left to glibc: " in stats[-1], tool in FINDINGS, stats)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
