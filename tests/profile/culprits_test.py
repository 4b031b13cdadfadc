"""Whom `markword report` blames, and what it admits that it cannot explain."""

import os
import unittest

from profiling import FORMATS, HERE, Case, by_name, functions
from services import MS, locks_in

CULPRITS = os.environ["CULPRITS"]


class Culprits(Case):
    def test_class_of_heap_locks_outranks_a_global_that_waited_longer_than_any(self):
        self.record("classes", program=CULPRITS)
        report = self.report()
        classes = report["classes"]
        (buckets,) = (c for c in classes if "make_bucket" in c["name"])
        self.assertRegex(buckets["name"], r"^50 locks made in new_mutex .*, from make_bucket ")
        self.assertEqual(functions(buckets["origin"]), ["new_mutex", "make_bucket"])
        self.assertEqual((buckets["size"], buckets["count"]), (50, 50))
        waits = [lock["total_wait_ns"] for lock in buckets["instances"]]
        self.assertEqual(waits, sorted(waits, reverse=True))
        self.assertEqual(sum(waits), buckets["total_wait_ns"])
        self.assertLess(classes.index(buckets), classes.index(by_name(classes)["settings_lock"]))
        self.assertEqual(by_name(classes)["50 locks in stripes"]["count"], 50)
        self.assertEqual((len(classes), len(report["locks"])), (4, 102))
        self.assertRegex(
            self.markword("report").stdout,
            r"\n +50 .* mutex +50 locks made in .*\n(.+\n)+ +worst +\d+% +heap .*: 1 wait",
        )

    def test_locks_with_no_init_are_one_class_whoever_used_them_first(self):
        self.record("rows", program=CULPRITS)
        self.assertEqual([locks["size"] for locks in self.report()["classes"]], [50])

    def test_long_holds_do_not_stand_for_short_ones(self):
        self.record("flushes", program=CULPRITS)
        (hot,) = locks_in(self.profile)
        self.assertEqual(hot.holds, hot.acquisitions)
        self.assertGreaterEqual(hot.held, 100 * MS)
        report = self.report()
        (hot,) = report["classes"]
        self.assertGreaterEqual(hot["max_hold_ns"], 10 * MS)
        self.assertLessEqual(hot["avg_hold_ns"] * hot["acquisitions"], report["duration_ns"])

    def test_hot_lock_shows_before_it_is_contended(self):
        self.record("hot", program=CULPRITS)
        report = self.report()
        hot = report["classes"][0]
        self.assertEqual((hot["name"], hot["contended_share"]), ("hot_lock", 0))
        self.assertAlmostEqual(hot["acquisitions"], 2_000_000, delta=400_000)
        self.assertLessEqual(hot["avg_hold_ns"], hot["max_hold_ns"])
        self.assertEqual(report["locks"], [])
        self.assertRegex(self.markword("report").stdout, r"taken .*\n +\d+ .* mutex +hot_lock\n")

    def test_holder_in_another_process_is_found(self):
        self.record("shared", program=CULPRITS)
        locks = self.report()["locks"]
        self.assertCountEqual([lock["type"] for lock in locks], ["mutex", "semaphore", "futex"])
        for lock in locks:
            self.assertIn("wait_in_child", functions(lock["waiters"][0]))
            self.assertIn("hold_in_parent", [functions(site)[0] for site in lock["holders"]])
            blamed_ns = sum(site["wait_ns"] for site in lock["holders"])
            self.assertAlmostEqual(blamed_ns, lock["total_wait_ns"], delta=10)


class Balance(Case):
    def test_blocking_that_was_not_seen_is_owned_up_to(self):
        self.record("unseen", program=CULPRITS)
        blocking = self.report()["blocking"]
        threads = by_name(blocking["threads"])
        self.assertGreater(threads["unseen"]["unexplained_ns"], 150_000_000)
        self.assertGreater(threads["seen"]["blocked_ns"], 150_000_000)
        self.assertLess(threads["seen"]["unexplained_ns"], threads["seen"]["blocked_ns"] / 4)
        self.assertEqual(
            blocking["unexplained_ns"], sum(t["unexplained_ns"] for t in blocking["threads"])
        )
        self.assertIn("pipe", threads["unseen"]["unexplained_in"][0]["function"])
        self.assertNotIn("futex", str(threads["seen"]["unexplained_in"]))
        self.assertRegex(self.markword("report").stdout, r'mostly in .*\n(.*\n)*.*pipe.* "unseen" ')
        self.expect_in_every_format(r"do not explain [\d.]+ m?s \(\d+%\)")

    def test_profile_of_the_first_release_says_that_it_cannot_know(self):
        self.profile.write_bytes((HERE / "release-1.0.0.profile").read_bytes())
        self.assertIsNone(self.report()["blocking"])
        self.expect_in_every_format("is not known: markword 1.0 did not record")

    def expect_in_every_format(self, pattern):
        self.assertRegex(self.markword("report").stdout, pattern)
        for name in set(FORMATS) - {"text", "json"}:
            self.assertRegex(self.markword("report", "-f", name, "-o", "out").stderr, pattern)


if __name__ == "__main__":
    unittest.main()
