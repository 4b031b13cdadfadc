"""Memory is linear in the live locks and orders, and a limit on it is never silent."""

import json
import os
import subprocess
import unittest

from command import MARKWORD, SCENES, markword

MILLION = 1_000_000


def peaks(scene, count):
    """In bytes: of the program, and of the larger of that and the command."""
    words = [MARKWORD, "check", "-f", "json", SCENES, scene, str(count)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        report, program = json.load(process.stderr), int(process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
        process.returncode = 0
    assert [finding["kind"] for finding in report["findings"]] == ["lock-order"], report
    assert report["unchecked"] == [], report
    return program * 1024, usage.ru_maxrss * 1024


class Memory(unittest.TestCase):
    def growth(self, scene):
        few, many = peaks(scene, 1000), peaks(scene, MILLION)
        return [(more - less) / MILLION for less, more in zip(few, many, strict=True)]

    def test_a_million_live_locks(self):
        program, command = self.growth("live_locks")
        self.assertLess(program, 40 + 64)  # The mutexes are the first 40.
        self.assertLess(command, 500)

    def test_a_million_locks_one_after_another(self):
        program, command = self.growth("short_lived_locks")
        self.assertLess(program, 8)
        self.assertLess(command, 24)

    def test_past_the_limit_it_says_what_it_left_out(self):
        done = markword("check", "--max-memory=4M", SCENES, "live_locks", 100_000)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(
            done.stderr, r"not checked: \d+ lock orders, the first in live_locks .* limit of 4 MiB"
        )


if __name__ == "__main__":
    unittest.main()
