"""What a recording knows besides its waits, and recording from the environment alone."""

import json
import os
import resource
import subprocess
import time
import unittest
from collections import Counter
from pathlib import Path

from profiling import MARKWORD, by_name, functions
from services import MS, PRELOAD, SERVICE, ServiceCase, blocked_ns, global_locks, locks_in


class Figures(ServiceCase):
    def record_orders(self, *orders, flags=()):
        lines = "".join(order + "\n" for order in orders)
        return self.markword("record", *flags, SERVICE, input=lines)

    def test_acquisitions_and_holds_with_and_without_bias(self):
        for bias in "on", "off":
            with self.subTest(bias):
                stats = self.record_orders("count", flags=("--bias", bias, "--stats")).stderr
                self.assertEqual(" biases=0 " in stats, bias == "off")
                locks = global_locks(self.profile)
                self.assertAlmostEqual(locks["busy_lock"].acquisitions, 2e6, delta=2e5)
                self.assertAlmostEqual(locks["index_lock"].acquisitions, 1e6, delta=2e5)
                self.assertGreater(locks["index_lock"].holds, 100)
                self.assertLess(locks["busy_lock"].held / locks["busy_lock"].holds, MS)

    def test_long_holds_also_of_a_recursive_mutex(self):
        self.record_orders(*["hold"] * 20)
        for name in "slow_lock", "nested_lock":
            lock = global_locks(self.profile)[name]
            self.assertGreater(lock.holds, 0)
            self.assertGreaterEqual(lock.held / lock.holds, 2 * MS)

    def test_acquisitions_of_a_monitor_whose_paths_are_inlined(self):
        program = os.environ["PLANTED_LINKED"]
        self.markword("record", program, "serve", input="touch\n" * 1000)
        door = global_locks(self.profile, program)["_ZN4shop4doorE"]
        self.assertAlmostEqual(door.acquisitions, 1000, delta=100)
        self.assertGreater(door.holds, 10)

    def test_locks_of_one_origin(self):
        self.record_orders("classes")
        origins = Counter((lock.origin, lock.made) for lock in locks_in(self.profile))
        self.assertNotIn((0, 0), origins)
        self.assertCountEqual([size for (_, made), size in origins.items() if made], [50, 1])
        used = [size for (_, made), size in origins.items() if not made]
        self.assertEqual(sum(used), 51)
        self.assertIn(len(used), (2, 3))  # Each is first seen in one of two calls.

    def test_blocking_of_threads_that_end_early_or_never(self):
        self.record_orders("idle", "nap")
        self.assertGreater(blocked_ns(self.profile, "dozer"), 85 * MS)
        self.assertGreater(blocked_ns(self.profile, "poller"), 85 * MS)

    def test_blocking_in_a_process_that_is_killed(self):
        service = self.serve("idle", "nap", "nap", command=(MARKWORD, "record", SERVICE))
        service.process.kill()
        service.process.wait()
        self.assertTrue(self.report()["finished"])
        self.assertGreater(blocked_ns(self.profile, "poller"), 20 * MS)

    def test_full_profile_keeps_the_newest_events_and_the_stack_of_a_stall(self):
        said = self.record_orders("flood", "stall", flags=["--max-size=32K"]).stderr
        self.assertIn("keeps the newest", said)
        self.assertLessEqual(self.profile.stat().st_size, 32 << 10)
        report = self.report()
        self.assertEqual(by_name(report["idle"])["tick"]["count"], 600)
        self.assertIn("stall", functions(report["locks"][0]["waiters"][0]))
        events = json.loads(self.markword("report", "-ftrace").stdout)["traceEvents"]
        spans = sorted((event["ts"], event["name"]) for event in events if event["ph"] == "X")
        self.assertEqual(len(spans), 128)
        self.assertIn("ledger_lock", spans[-1][1])


class Environment(ServiceCase):
    def unit(self, *orders, size="1m"):
        path = os.path.abspath(self.profile)
        return self.serve(*orders, MARKWORD_PROFILE=path, MARKWORD_PROFILE_SIZE=size)

    def stalls(self, *file):
        return sum(lock["count"] for lock in self.report(*file)["locks"])

    def test_running_service_can_be_reported_on(self):
        self.unit("stall")
        self.assertEqual(self.stalls(), 1)
        status = self.profile.stat()
        self.assertEqual((status.st_size, status.st_mode & 0o777), (1 << 20, 0o600))
        trace = self.markword("report", "-ftrace", "-", stdin=self.piped()).stdout
        self.assertIn("ledger_lock", trace)

    def test_end_of_a_long_recording(self):
        started = time.monotonic()
        self.unit("stall", "nap", "jam", "nap", "nap", "unjam").end()
        self.assertEqual(len(self.report()["locks"]), 2)
        whole = self.report("--last=1m")
        self.assertEqual(len(whole["locks"]), 2)
        jam_ns = whole["locks"][0]["total_wait_ns"]
        self.assertLess(whole["duration_ns"], (time.monotonic() - started) * 1e9)

        events = json.loads(self.markword("report", "-ftrace").stdout)["traceEvents"]
        (start_us,) = (e["ts"] for e in events if e["ph"] == "X" and "jam_lock" in e["name"])
        length_ns = whole["duration_ns"] - 1000 * start_us - 50 * MS
        end = self.report(f"--last={length_ns / 1e9:.9f}")
        (jam,) = end["locks"]
        self.assertAlmostEqual(end["duration_ns"], length_ns, delta=1000)
        self.assertAlmostEqual(jam["total_wait_ns"], jam_ns - 50 * MS, delta=1000)
        self.assertEqual(functions(jam["holders"][0])[0], "unjam")
        self.assertIn("for the whole recording", self.markword("report", "--last=1").stdout)

    def piped(self):
        cat = subprocess.Popen(["cat", self.profile], stdout=subprocess.PIPE)
        self.addCleanup(cat.__exit__, None, None, None)
        return cat.stdout

    def test_restarts_and_processes_that_start_at_once_share_the_file(self):
        variables = {"LD_PRELOAD": PRELOAD, "MARKWORD_PROFILE": f" {self.profile}\r"}
        crowd = ["env", *(f"{name}={value}" for name, value in variables.items()), SERVICE]
        script = 'for i in 1 2 3 4 5 6; do echo stall | "$@" & done; wait'
        subprocess.run(["sh", "-c", script, "sh", *crowd], check=True, capture_output=True)
        self.unit("stall").process.kill()
        self.unit("stall", "nap").end()
        self.assertEqual((self.stalls(), os.listdir()), (8, [self.profile.name]))
        self.assertGreater(blocked_ns(self.profile, "dozer"), 85 * MS)

    def test_full_file_is_moved_away_only_once_it_has_no_writer(self):
        first = self.unit("stall", "flood", size=" 32 KiB ")
        self.unit("stall").end()
        first.end()
        self.unit("stall").end()
        self.assertEqual((self.stalls("markword.profile.old"), self.stalls()), (2, 1))

    def test_finished_profile_is_kept(self):
        self.record("once")
        before = self.profile.read_bytes()
        self.unit().end()
        self.assertEqual(Path("markword.profile.old").read_bytes(), before)

    def test_unsafe_files_are_left_alone_and_the_service_runs(self):
        def small_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))

        Path("notes").write_text("precious")
        for name in "victim", "linked", "public":
            Path(name).touch()
        os.symlink("victim", "link")
        os.link("linked", "linked too")
        os.chmod("public", 0o666)
        os.mkfifo("pipe")
        for path, size, cause in [
            ("notes", "4K", "not a markword profile"),
            ("link", "4K", "symbolic link"),
            ("linked", "4K", "one name"),
            ("public", "4K", "only this user"),
            ("pipe", "4K", "regular file"),
            (".", "4K", "directory"),
            ("missing/file", "4K", "no such file"),
            ("new", "lots", "4K to 1G"),
            ("new", "99999999999999999999G", "4K to 1G"),
            ("new", "1M", "limit on the size"),
        ]:
            with self.subTest(path=path, size=size):
                ours = {"MARKWORD_PROFILE": path, "MARKWORD_PROFILE_SIZE": size}
                options = {"env": os.environ | ours, "preexec_fn": small_files}
                done = self.markword("run", SERVICE, input="stall\n", **options)
                self.assertIn(cause, done.stderr)
        self.assertEqual(Path("notes").read_text(), "precious")
        self.assertEqual([os.path.getsize(n) for n in ("victim", "linked", "public")], [0, 0, 0])

    @unittest.skipUnless(os.geteuid() == 0, "only root can mount")
    def test_full_disk_costs_only_the_recording(self):
        script = 'mount -t tmpfs -o size=256k none /mnt; export MARKWORD_PROFILE=/mnt/p; "$0" "$@"'
        words = "unshare", "--mount", "sh", "-ec", script, MARKWORD, "run", SERVICE
        done = subprocess.run(words, input="stall\n", capture_output=True, text=True, check=True)
        self.assertEqual(done.stdout, "done\n")
        self.assertIn("its space cannot be reserved", done.stderr)


if __name__ == "__main__":
    unittest.main()
