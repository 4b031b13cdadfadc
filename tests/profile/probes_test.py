"""Usage: probes_test.py SOURCE_ROOT BUILD_ROOT [CLASS]. The USDT probes, and perf seeing them."""

import os
import re
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

from profiling import MARKWORD, PLANTED, Case

SOURCE, BUILD = map(Path, sys.argv[1:3])
PROBES = {
    "contended_enter",
    "acquire",
    "timeout",
    "wait",
    "wait_end",
    "park",
    "unpark",
    "inflate",
    "deflate",
    "revoke",
}


class Notes(unittest.TestCase):
    def test_each_probe_has_one_site_no_semaphore_and_an_entry_in_the_manual(self):
        notes = subprocess.check_output(["readelf", "-n", BUILD / "lib/libmarkword.so"], text=True)
        found = re.findall(r"Provider: markword\n +Name: (\w+)\n.*Semaphore: 0x0+\n", notes)
        self.assertCountEqual(found, PROBES)
        manual = (SOURCE / "man/markword-probes.7").read_text()
        self.assertCountEqual(re.findall(r"^\.TP\n\.BI (\w+)\(", manual, re.M), PROBES)


class Perf(Case):
    def fired(self, *command):
        script = [SOURCE / "tools/perf-probes", "-N", "-m8M", "-o", "events", "--", *command]
        environment = os.environ | {"BUILD_DIR": str(BUILD), "HOME": os.getcwd()}  # perf's cache.
        status = subprocess.run(script, env=environment).returncode
        if status == 77:
            self.skipTest("perf is missing or not permitted")
        self.assertEqual(status, 0)
        events = subprocess.check_output(["perf", "script", "-i", "events"], text=True)
        return re.findall(
            r"^ *(\S+) .* sdt_markword:(\w+): .*arg1=(\w+)(?: arg2=(\d))?", events, re.M
        )

    def test_probes_fire(self):
        events = self.fired(PLANTED, "hot")
        self.assertEqual({probe for _, probe, _, _ in events}, PROBES - {"timeout"})
        self.assertIn(
            ("reader", "acquire", "3"), [(t, probe, kind) for t, probe, _, kind in events]
        )
        own = [event[1:] for event in events if event[0] == "waiter-0"]
        hot_lock = own[0][1]
        self.assertEqual(own[0], ("contended_enter", hot_lock, "1"))
        counts = Counter(probe for _, probe, lock, _ in events if lock == hot_lock)
        self.assertEqual((counts["contended_enter"], counts["acquire"]), (3, 3))

    def test_time_out_is_no_acquisition(self):
        probes = [probe for _, probe, _, _ in self.fired(PLANTED, "time-out")]
        self.assertEqual((probes.count("timeout"), probes.count("acquire")), (1, 0))

    def test_recorder_counts_the_waits_that_perf_sees(self):
        events = self.fired(MARKWORD, "record", PLANTED, "hammer")
        seen = sum(probe == "contended_enter" for _, probe, _, _ in events)
        counted = sum(lock["count"] for lock in self.report()["locks"])
        self.assertGreater(seen, 0)
        self.assertEqual(counted, seen)


if __name__ == "__main__":
    result = unittest.main(argv=[sys.argv[0], *sys.argv[3:]], exit=False).result
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
