"""Usage: environment_test.py PRELOAD PROBE. The MARKWORD_ variables, and the stats line."""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

PRELOAD, PROBE = (Path(name).resolve() for name in sys.argv[1:3])


class Run:
    """One run of the probe, with nothing in its environment but the preload and the settings."""

    def __init__(self, *arguments, **settings):
        environment = {f"MARKWORD_{name}": value for name, value in settings.items()}
        environment["LD_PRELOAD"] = os.path.join(".", PRELOAD.name)
        done = subprocess.run(
            [PROBE, *arguments],
            env=environment,
            cwd=PRELOAD.parent,
            capture_output=True,
            text=True,
            check=True,
        )
        prefix = f"markword: pid {int(done.stdout)} (probe): "
        lines = done.stderr.splitlines()
        self.stats = [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]
        self.complaints = [line for line in lines if not line.startswith(prefix)]

    def counter(self, name):
        (line,) = self.stats
        return int(dict(re.findall(r"(\w+)=(\d+)", line))[name])


class Stats(unittest.TestCase):
    def test_silent_unless_asked(self):
        for run in Run(), Run(STATS="off"):
            self.assertEqual(run.stats + run.complaints, [])

    def test_counts_what_happened(self):
        run = Run(STATS="on")
        self.assertEqual(run.complaints, [])
        for name in "biases", "fence_revocations", "inflations", "parks":
            self.assertGreater(run.counter(name), 0, name)
        self.assertEqual(run.counter("deflations"), run.counter("inflations"))
        self.assertEqual(run.counter("signal_revocations"), 0)
        self.assertEqual(run.counter("left_to_glibc"), 1)

    def test_printed_though_the_program_closes_stderr(self):
        self.assertGreater(Run("close-stderr", STATS="on").counter("biases"), 0)

    def test_never_written_to_a_file_of_the_program(self):
        self.assertGreater(Run("take-descriptors", STATS="on").counter("biases"), 0)


class Rollout(unittest.TestCase):
    def test_locks_are_left_to_glibc(self):
        run = Run(STATS="on", LOCKS=" Glibc")
        self.assertEqual(run.complaints, [])
        self.assertIn("every lock was left to glibc: the option locks=glibc is set", run.stats[0])
        for name in "biases", "inflations", "parks":
            self.assertEqual(run.counter(name), 0, name)

    def test_named_program_gets_markword(self):
        for only in "other,probe", str(PROBE), "", "all":
            self.assertGreater(Run(STATS="on", ONLY=only).counter("biases"), 0, only)

    def test_other_program_heeds_no_variable(self):
        run = Run(STATS="on", ONLY="other", BIAS="maybe", PROFILE="/missing")
        self.assertEqual(run.stats + run.complaints, [])


class Options(unittest.TestCase):
    def test_each_has_its_effect(self):
        for name, value, counter in [
            ("BIAS", "off", "biases"),
            ("BIAS_AFTER", "1000000", "biases"),
            ("BIAS_DELAY_MS", "600000", "biases"),
            ("DEFLATE", "off", "deflations"),
        ]:
            with self.subTest(name):
                self.assertEqual(Run(STATS="on", **{name: value}).counter(counter), 0)

    def test_letter_case_spaces_and_synonyms(self):
        for on, off in [("ON", "Off"), (" on ", "\toff\r"), ("1", "0"), ("True", "NO")]:
            with self.subTest(on):
                run = Run(STATS=on, BIAS=off, REVOCATION=" Fence", SIGNAL="sigusr1", QMODE=" 2 ")
                self.assertEqual(run.complaints, [])
                self.assertEqual(run.counter("biases"), 0)

    def assert_one_complaint(self, name, value, hint):
        run = Run(STATS="on", **{name: value})
        self.assertEqual(len(run.complaints), 1, run.complaints)
        self.assertRegex(run.complaints[0], f"^markword: .*MARKWORD_{name}.*{hint}")
        self.assertTrue(run.complaints[0].isprintable())
        self.assertGreater(run.counter("biases"), 0)

    def test_bad_value_gets_one_line_and_the_default(self):
        for name, value, allowed in [
            ("BIAS", "maybe", "on or off"),
            ("BIAS", "off\n\x1b[2Joff", "on or off"),
            ("BIAS", "off" * 10000, "on or off"),
            ("BIAS_AFTER", "-1", "0 to 1000000"),
            ("BIAS_AFTER", "1000001", "0 to 1000000"),
            ("BIAS_AFTER", "9" * 30, "0 to 1000000"),
            ("BIAS_DELAY_MS", "600000ms", "0 to 86400000"),
            ("LOCKS", "musl", "markword or glibc"),
            ("ONLY", "./other", "absolute paths"),
            ("QMODE", "5", "0 to 4"),
            ("REVOCATION", "both", "signal, fence"),
            ("SIGNAL", "9", "SIGURG"),
        ]:
            with self.subTest(name=name, value=value[:20]):
                self.assert_one_complaint(name, value, allowed)

    def test_unknown_name_gets_one_line_with_the_known_ones(self):
        self.assert_one_complaint("BAIS", "off", "(?i:bias_after)")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
