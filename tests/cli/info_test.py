"""markword info."""

import os
import unittest
from pathlib import Path

from command import PRELOAD, CommandTest, markword


def rows(done):
    return {line[:18].strip(): line[18:] for line in done.stdout.splitlines()}


class Info(CommandTest):
    def test_machine(self):
        done = markword("info")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        seen = rows(done)
        nodes = len(list(Path("/sys/devices/system/node").glob("node[0-9]*")))
        self.assertEqual(int(seen["NUMA nodes"].split()[0]), max(nodes, 1))
        self.assertEqual(int(seen["Usable CPUs"]), len(os.sched_getaffinity(0)))
        self.assertEqual(seen["Preload"], str(PRELOAD.resolve()))
        self.assertEqual(f"markword {seen['Runtime']}\n", markword("--version").stdout)
        self.assertRegex(seen["Compare-and-swap"], "cmpxchg|LSE|LL/SC|compiler|builtin")
        for feature in "membarrier", "io_uring futex":
            self.assertRegex(seen[feature], r"^(yes|no \(.+\))$")

    def test_options_in_force(self):
        settings = {"MARKWORD_QMODE": "1", "MARKWORD_STATS": " Yes", "MARKWORD_SPIN": "much"}
        done = markword("info", "--qmode", "2", env=settings)
        seen = rows(done)
        self.assertEqual(seen["qmode"], "2 (default: auto)")
        self.assertEqual(seen["stats"], "on (default: off)")
        self.assertEqual(seen["spin"], "on")
        self.assertEqual(done.stderr, "markword: ignoring MARKWORD_SPIN=much: expected on or off\n")

    def test_options_are_those_of_a_program_that_only_names(self):
        seen = rows(markword("info", "--locks=glibc", "--spin=off", env={"MARKWORD_ONLY": "a,b"}))
        self.assertEqual(seen["only"], "a,b (default: all)")
        self.assertEqual(seen["locks"], "glibc (default: markword)")
        self.assertEqual(seen["spin"], "off (default: on)")


if __name__ == "__main__":
    unittest.main()
