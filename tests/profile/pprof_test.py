"""markword report --format pprof, as Go's own tool reads it."""

import os
import pty
import re
import subprocess
import unittest

from profiling import HERE, MARKWORD, Builder, Case


class Pprof(Case):
    def export(self, name, *flags):
        self.markword("report", "--format=pprof", "-o", name, *flags)

    def pprof(self, *flags):
        done = subprocess.run(
            ["go", "tool", "pprof", *flags], capture_output=True, text=True, timeout=100
        )
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def top(self, *flags):
        """Each row's own value and its cumulative one."""
        table = self.pprof("-top", "-unit=ns", "-nodefraction=0", *flags)
        rows = re.findall(r"^ *(-?\d+)\S* +\S+% +\S+% +(-?\d+)\S* +\S+% +(.*)", table, re.M)
        return {name: (int(own), int(cumulative)) for own, cumulative, name in rows}

    def test_views_agree_with_the_report(self):
        self.record("hot")
        self.export("hot.pb.gz")
        hot = self.report()["locks"][0]
        only_hot = "-tagfocus=lock=^hot_lock$", "hot.pb.gz"
        waiters = self.top(*only_hot)
        self.assertEqual(waiters["handle_request"], (0, hot["total_wait_ns"]))
        self.assertNotIn("want_cache", waiters)
        self.assertEqual(self.top("-sample_index=contentions", *only_hot)["want_hot"][1], 3)
        holders = self.top("-sample_index=holder_delay", *only_hot)
        self.assertEqual(holders["hog_hot"][0], hot["holders"][0]["wait_ns"])
        self.assertIn("idle_worker", self.top("-sample_index=idle_delay", "hot.pb.gz"))
        self.assertNotIn("idle_worker", self.top("hot.pb.gz"))
        self.assertRegex(self.pprof("-tags", "hot.pb.gz"), r"kind: .*\n.*: mutex\n.*: rwlock\n")

        self.export("holders.pb.gz", "--stacks=holders")
        line = hot["holders"][0]["stack"][0]["line"]
        listing = self.pprof("-list=hog_hot", f"-source_path={HERE}", "holders.pb.gz")
        self.assertRegex(listing, rf"\dm?s +{line}:SITE\(hog_hot")

    def test_two_runs_are_subtracted_wherever_they_were_loaded(self):
        waits, addresses = [], set()
        for name in "before", "after":
            self.record("hot")
            self.export(name)
            (heap,) = (lock for lock in self.report()["locks"] if "want_heap" in str(lock))
            waits.append(heap["total_wait_ns"])
            addresses.add(heap["address"])
        self.assertEqual(len(addresses), 2, "this test needs ASLR")
        rows = self.top("-diff_base=before", "-addresses", "-tagleaf=lock", "after")
        for wanted in r"\w* ?want_heap", r"\w* ?heap object":
            values = [row[1] for name, row in rows.items() if re.match(wanted, name)]
            self.assertEqual(values, [waits[1] - waits[0]], rows)

    def test_counts_go_by_the_counts_that_were_sampled(self):
        made = Builder()
        module = made.module(b"/gone/lib.so")
        lock = made.lock()
        made.tally(lock, made.stack(module, 0x10), 1, 90_000)
        made.tally(lock, made.stack(module, 0x20), 3, 10_000)
        made.tally(lock, 0, 400, 20_000)
        made.tally(made.lock(offset=8), 0, 7, 20_000)
        self.profile.write_bytes(made.file())
        self.export("made")
        counts = {name: own for name, (own, _) in self.top("-contentions", "made").items()}
        self.assertEqual(counts, {"lib.so+0x10": 101, "lib.so+0x20": 303, "[unknown stack]": 7})

    def test_profile_of_the_first_release_and_an_empty_one(self):
        self.export("old", HERE / "release-1.0.0.profile")
        self.assertIn("planted+0x", str(self.top("old")))
        self.profile.write_bytes(Builder().file())
        self.export("empty")
        self.assertEqual(self.top("empty"), {})

    def test_terminal_is_spared(self):
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        done = subprocess.run(
            [MARKWORD, "report", "-fpprof"], stdout=ends[1], stderr=subprocess.PIPE, text=True
        )
        self.assertEqual(done.returncode, 125)
        self.assertIn("not for a terminal", done.stderr)


if __name__ == "__main__":
    unittest.main()
