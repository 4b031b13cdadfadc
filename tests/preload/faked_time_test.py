"""Usage: faked_time_test.py PRELOAD PROGRAM DAY_AHEAD. Faked time, before or after markword."""

import itertools
import re
import subprocess
import sys
import unittest
from pathlib import Path

PRELOAD, PROGRAM, DAY_AHEAD = (Path(name).resolve() for name in sys.argv[1:4])


class FakedTime(unittest.TestCase):
    def expect_short_waits(self, faker, *arguments):
        orders = itertools.permutations([PRELOAD.name, faker.name])
        for order, locks in itertools.product(orders, ["markword", "glibc"]):
            with self.subTest(faker=faker.name, order=order, locks=locks):
                environment = {
                    "FAKETIME": "+1d",
                    "LD_LIBRARY_PATH": f"{PRELOAD.parent}:{faker.parent}",
                    "LD_PRELOAD": " ".join(order),
                    "MARKWORD_LOCKS": locks,
                    "MARKWORD_STATS": "on",
                }
                done = subprocess.run(
                    [PROGRAM, *arguments], env=environment, capture_output=True, text=True
                )
                self.assertEqual(done.returncode, 0, done.stderr)
                (parks,) = re.findall(r"parks=(\d+)", done.stderr)
                self.assertEqual(int(parks) > 0, locks == "markword")

    def test_libfaketime(self):
        fakers = [
            faker
            for directory in ("lib*", "lib/*")
            for faker in Path("/usr").glob(f"{directory}/faketime/libfaketime*.so.1")
        ]
        self.assertTrue(fakers, "libfaketime is missing; tools/install-deps installs it")
        for faker in fakers:
            self.expect_short_waits(faker)

    def test_every_call_with_a_deadline(self):
        self.expect_short_waits(DAY_AHEAD, "all")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
