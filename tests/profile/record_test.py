"""What `markword record` captures, and how it treats the program and the file."""

import ctypes
import os
import platform
import signal
import subprocess
import unittest
from pathlib import Path

from profiling import PLANTED, Case, by_name, functions, wait_until

HOLD_NS = 100_000_000


class PlantedLocks(Case):
    def test_hot_lock_comes_first_with_its_waiters_holder_and_threads(self):
        for locks in "markword", "glibc":
            with self.subTest(locks):
                self.record("hot", "--locks", locks)
                self.expect_hot_lock_first()

    def expect_hot_lock_first(self):
        hot = self.report()["locks"][0]
        self.assertEqual((hot["name"], hot["type"], hot["count"]), ("hot_lock", "mutex", 3))
        self.assertGreaterEqual(hot["total_wait_ns"], 3 * HOLD_NS)
        self.assertGreaterEqual(hot["max_wait_ns"], hot["avg_wait_ns"])
        self.assertEqual(hot["avg_wait_ns"], hot["total_wait_ns"] // 3)
        self.assertEqual(
            functions(hot["waiters"][0])[:3],
            ["pass_through", "want_hot", "handle_request"],
        )
        self.assertEqual([t["name"] for t in hot["threads"]], ["waiter-0", "waiter-1", "waiter-2"])
        # All three waited for the hog, though only one got the lock from it.
        hog = next(site for site in hot["holders"] if functions(site)[0] == "hog_hot")
        self.assertGreaterEqual(hog["wait_ns"], 3 * HOLD_NS)
        self.assertLessEqual(hog["wait_ns"], hot["total_wait_ns"])

    def test_every_kind_of_lock_is_named(self):
        self.record("hot")
        report = self.report()
        locks = by_name(report["locks"])
        self.assertIn("want_cache", functions(locks["cache+0x40"]["waiters"][0]))
        self.assertEqual(locks["index_lock"]["type"], "rwlock")
        self.assertEqual(functions(locks["index_lock"]["holders"][0])[0], "rebuild_index")
        heap = locks[next(name for name in locks if name.startswith("heap"))]
        self.assertRegex(heap["name"], r"^heap object 0x\w+ in pass_through \(planted\.c:\d+\)$")
        self.assertIn("want_heap", functions(heap["waiters"][0]))
        self.assertEqual(
            (locks["handed_over"]["revocations"], locks["handed_over"]["count"]), (1, 0)
        )

        self.assertNotIn("work_ready", locks)
        (idle,) = report["idle"]
        self.assertEqual((idle["name"], idle["type"]), ("work_ready", "condition"))
        self.assertGreater(idle["total_wait_ns"], locks["hot_lock"]["max_wait_ns"])
        self.assertIn("idle_worker", functions(idle["waiters"][0]))

    def test_every_kind_of_glibcs_locks_is_seen(self):
        self.assertIn(" inflations=0 ", self.record("hot", "--locks=glibc", "--stats").stderr)
        report = self.report()
        index = by_name(report["locks"])["index_lock"]
        self.assertEqual((index["type"], index["count"]), ("rwlock", 1))
        self.assertEqual(functions(index["waiters"][0])[0], "want_index")
        self.assertEqual(functions(index["holders"][0])[0], "rebuild_index")
        (idle,) = report["idle"]
        self.assertEqual((idle["name"], idle["type"]), ("work_ready", "condition"))
        self.assertIn("idle_worker", functions(idle["waiters"][0]))
        self.assertEqual(report["escaped"], [])

    def test_call_site_is_outside_the_lock_wrappers(self):
        self.record("", program=os.environ["PLANTED_LINKED"])
        locks = self.report()["locks"]
        self.assertCountEqual(
            [(lock["name"], lock["type"], functions(lock["waiters"][0])[0]) for lock in locks],
            [
                ("shop::door", "monitor", "shop::knock"),
                ("shop::prices", "rwlock", "shop::look_up"),
                ("shop::till", "mutex", "shop::Till::serve"),
            ],
        )

    def test_forks_and_execs_are_followed(self):
        self.record("family")
        report = self.report()
        parent, forked, execed = (process["pid"] for process in report["processes"])
        self.assertNotEqual(parent, forked)
        self.assertEqual(forked, execed)
        self.assertCountEqual(
            [(lock["pid"], lock["name"], lock["count"]) for lock in report["locks"]],
            [(parent, "hot_lock", 1), (forked, "cache+0x40", 1), (forked, "hot_lock", 1)],
        )

    def test_full_profile_counts_what_it_dropped(self):
        self.assertIn("were dropped", self.record("many", "--max-size", "8K").stderr)
        self.assertLessEqual(self.profile.stat().st_size, 8192)
        report = self.report()
        self.assertGreater(len(report["idle"]), 0)
        self.assertGreater(report["dropped"]["events"], 0)
        self.assertEqual(sum(c["count"] for c in report["idle"]) + report["dropped"]["events"], 500)

    def test_totals_stay_exact_when_threads_outgrow_the_profile(self):
        for scenario, waits in ("crowd", 64 * 3), ("churn", 20):
            with self.subTest(scenario):
                self.record(scenario, "--max-size=1M")
                report = self.report("--sites=1")
                self.assertEqual(report["dropped"]["events"], 0)
                self.assertEqual([c["count"] for c in report["idle"]], [waits] * 500)
                for lock in report["idle"]:
                    named = sum(thread["wait_ns"] for thread in lock["threads"])
                    self.assertEqual(named + lock["other_threads_wait_ns"], lock["total_wait_ns"])

    def test_stacks_lead_through_signal_frames_and_realigned_ones(self):
        self.record("in-handler")
        stack = functions(self.report()["locks"][0]["waiters"][0])
        self.assertEqual(stack[:3], ["pass_through", "want_hot", "on_signal"])
        if platform.machine() == "x86_64":  # Elsewhere the signal frame has no rules.
            self.assertIn("raise_when_realigned", stack[:-2])


@unittest.skipUnless(os.environ["SQLITE_WORKLOAD"], "SQLite was not found at build time")
class RealProgram(Case):
    def test_sqlite_waits_most_for_its_memory_statistics(self):
        self.markword("record", os.environ["SQLITE_WORKLOAD"], "insert", "400000")
        first = self.report()["locks"][0]
        # The library is stripped, but it can be asked where that mutex is. Pages keep the offset.
        sqlite = ctypes.CDLL("libsqlite3.so.0")
        sqlite.sqlite3_mutex_alloc.restype = ctypes.c_size_t
        static_mem = sqlite.sqlite3_mutex_alloc(3)
        self.assertEqual(int(first["address"], 16) % 4096, static_mem % 4096)
        self.assertNotIn("heap", first["name"])
        callers = {functions(site)[0] for site in first["waiters"]}
        self.assertTrue(callers & {"sqlite3Malloc", "sqlite3_free", "sqlite3_mutex_enter"}, callers)


class Endings(Case):
    def assert_deadlock_was_kept(self, finished):
        report = self.report()
        self.assertEqual(report["finished"], finished)
        self.assertIn("hot_lock", by_name(report["locks"]))
        waits = report["unfinished_waits"]
        self.assertCountEqual(
            [(wait["name"], wait["lock"]["name"]) for wait in waits],
            [("diner-0", "forks+0x28"), ("diner-1", "forks+0x50"), ("diner-2", "forks")],
        )
        self.assertTrue(all("dine" in functions(wait) for wait in waits))

    def test_crash_keeps_the_profile_and_the_signal(self):
        self.record("crash", status=-signal.SIGSEGV)
        self.assertEqual(self.report()["locks"][0]["name"], "hot_lock")

    def test_signal_ends_a_deadlocked_program(self):
        recorder = self.start("record", PLANTED, "deadlock")
        recorder.stdout.readline()
        self.assert_deadlock_was_kept(finished=False)
        self.assertIn("is unfinished", self.markword("report").stderr)
        recorder.kill()
        self.assertEqual(recorder.wait(), -signal.SIGKILL)
        self.assert_deadlock_was_kept(finished=True)
        self.assertRegex(self.markword("report").stdout, r'"diner-2" .* for mutex forks\n')

    def test_daemon_goes_on_recording(self):
        recorder = self.start("record", PLANTED, "detach")
        self.assertEqual(recorder.wait(), 0)
        self.assertEqual(self.report()["locks"], [])
        recorder.communicate()  # Its output closes when the daemon has exited.
        self.assertEqual(self.report()["locks"][0]["name"], "hot_lock")
        wait_until(lambda: self.report()["finished"])


class Command(Case):
    def test_streams_and_status_are_the_programs(self):
        done = self.markword("record", "sh", "-c", "cat; exit 3", input="text", status=3)
        self.assertEqual(done.stdout, "text")
        self.assertIn("No thread", self.markword("report").stdout)

    def test_program_inherits_nothing_of_ours(self):
        for probe in ["ls", "/proc/self/fd"], ["grep", "^Sig[BIC]", "/proc/self/status"]:
            self.assertEqual(
                self.markword("record", *probe).stdout, subprocess.check_output(probe, text=True)
            )

    def test_earlier_file_is_kept(self):
        Path("my file").write_text("precious")
        self.markword("record", "-o", "my file", "no-such-program", status=127)
        self.assertEqual(Path("my file").read_text(), "precious")
        self.record("once", "-o", "my file")
        self.assertEqual(Path("my file.old").read_text(), "precious")
        self.assertEqual(self.report("my file")["locks"][0]["name"], "hot_lock")

    def test_bad_flags_stop_it_before_the_program_runs(self):
        for flag, cause in [
            ("--output=/", "cannot record to '/': it is not a regular file"),
            ("--output=-", "standard output"),
            ("--output=missing/file", "No such file"),
            ("--max-size=1", "--max-size"),
            ("--max-size=2G", "--max-size"),
            ("--max-size=lots", "--max-size"),
            ("--max-size=0x10000", "decimal"),
        ]:
            with self.subTest(flag):
                self.assertIn(
                    cause, self.markword("record", flag, "touch", "ran", status=125).stderr
                )
                self.assertFalse(Path("ran").exists())

    def test_runtime_writes_only_into_an_open_recording(self):
        self.record("once")
        start = int.from_bytes(self.profile.read_bytes()[24:32], "little")
        Path("notes").write_text("x" * 4096)
        for file, cause in (self.profile, "has ended"), (Path("notes"), "was not made by"):
            before = file.read_bytes()
            environment = os.environ | {"MARKWORD_PROFILE": f"{start}:{file}"}
            self.assertIn(cause, self.markword("run", PLANTED, "once", env=environment).stderr)
            self.assertEqual(file.read_bytes(), before)


if __name__ == "__main__":
    unittest.main()
