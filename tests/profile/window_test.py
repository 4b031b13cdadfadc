"""markword record -p"""

import json
import os
import platform
import signal
import subprocess
import unittest
from pathlib import Path

from profiling import MARKWORD, by_name, functions
from services import MS, PRELOAD, SERVICE, ServiceCase, blocked_ns, global_locks

BLAMES_KIB = 256  # These stay.


class Windows(ServiceCase):
    def window(self, service, *orders, flags=()):
        command = self.attach(service, *flags)
        service.do(*orders)
        return self.detach(command)

    def expect_one_stall(self, report):
        (ledger,) = report["locks"]
        self.assertEqual((ledger["name"], ledger["count"]), ("ledger_lock", 1))
        self.assertEqual(functions(ledger["waiters"][0])[:2], ["wait_in_vain", "stall"])

    def test_each_window_has_its_own_waits_and_leaves_nothing_behind(self):
        service = self.serve("idle", "stall")
        before = service.mapped_kib(), *(os.listdir(service.proc(n)) for n in ("fd", "task"))
        for _ in range(3):
            self.expect_one_stall(self.window(service, "stall", "fork"))
            service.do("stall")
            self.assertEqual(service.mapped_kib(), before[0] + BLAMES_KIB)
        self.assertEqual(before[1:], tuple(os.listdir(service.proc(n)) for n in ("fd", "task")))
        service.end()

    def test_wait_that_outlasts_the_window(self):
        service = self.serve("idle", "jam")
        self.markword("record", "-p", service.pid, "--duration", "100ms")
        report = self.report()
        self.assertEqual(report["command"], SERVICE)
        self.assertGreaterEqual(report["duration_ns"], 100 * MS)
        for (lock,), name, function in [
            (report["locks"], "jam_lock", "want_jam"),
            (report["idle"], "work_ready", "await_work"),
        ]:
            self.assertEqual((lock["name"], lock["total_wait_ns"]), (name, report["duration_ns"]))
            self.assertIn(function, functions(lock["waiters"][0]))
        self.assertEqual([wait["name"] for wait in report["unfinished_waits"]], ["jammed"])
        self.assertRegex(self.markword("report").stdout, r'outlasted the window:\s+"jammed"')
        self.assertGreater(blocked_ns(self.profile, "poller"), 90 * MS)
        poller = by_name(report["blocking"]["threads"])["poller"]
        self.assertIn("poll", poller["unexplained_in"][0]["function"])

    def test_earlier_wait_for_a_lock_of_glibcs_is_contention(self):
        service = self.serve("jam-robustly")
        (lock,) = self.window(service)["locks"]
        self.assertEqual((lock["name"], lock["type"]), ("robust_lock", "mutex"))

    def test_process_that_pins_its_memory_gets_a_small_window(self):
        service = self.serve("pin")
        before = service.mapped_kib()
        command = self.attach(service)
        service.do("stall")
        self.assertLess(service.mapped_kib(), before + 2048)
        self.expect_one_stall(self.detach(command))

    def test_wait_that_ends_in_the_window_and_one_that_begins_there(self):
        service = self.serve("jam")
        report = self.window(service, "nap", "unjam", "jam", "stall")
        jam = by_name(report["locks"])["jam_lock"]
        self.assertEqual(jam["count"], 2)
        self.assertGreater(jam["total_wait_ns"], 120 * MS)
        self.assertLess(jam["total_wait_ns"], report["duration_ns"])
        self.assertEqual(functions(jam["holders"][0])[0], "unjam")
        self.assertGreater(jam["holders"][0]["wait_ns"], 100 * MS)

    def test_thread_that_only_uses_its_bias_is_metered(self):
        service = self.serve("busy", "nap")
        self.markword("record", "-p", service.pid, "--duration", "0.2")
        self.assertGreater(global_locks(self.profile)["busy_lock"].acquisitions, 10_000)

    def test_windows_open_and_close_under_load(self):
        service = self.serve("fight")
        for _ in range(12):
            self.markword("record", "-p", service.pid, "--duration", "30ms", "--max-size=256K")
            self.assertEqual(self.report("--depth=1")["locks"][0]["name"], "fight_lock")
        service.end()

    def test_killed_command_leaves_no_file_and_the_next_takes_over(self):
        service = self.serve()
        command = self.attach(service)
        service.do("stall")
        refusal = self.markword("record", "-p", service.pid, status=125).stderr
        self.assertIn("is being recorded by another", refusal)
        command.kill()
        command.wait()
        self.assertEqual(os.listdir(), [])
        self.expect_one_stall(self.window(service, "stall"))

    def test_process_closes_the_window_when_the_lease_runs_out(self):
        service = self.serve()
        before = service.mapped_kib()
        command = self.attach(service)
        service.do("stall")
        self.assertGreater(service.mapped_kib(), before + 60_000)
        command.send_signal(signal.SIGSTOP)
        self.await_release(service, before + BLAMES_KIB)
        command.send_signal(signal.SIGCONT)
        self.assertEqual(command.wait(), 0)
        self.assertIn("has closed the window", command.stderr.read())

    def test_process_that_ends_in_the_window(self):
        service = self.serve()
        command = self.attach(service)
        service.do("stall", "nap", "nap", "nap")
        service.end()
        self.assertEqual(command.wait(), 0)
        self.assertIn("has exited", command.stderr.read())
        self.expect_one_stall(self.report())
        self.assertGreater(blocked_ns(self.profile, "dozer"), 0)

    def test_process_that_starts_anew_in_the_window(self):
        service = self.serve()
        command = self.attach(service)
        service.do("stall", "nap", "nap", "nap", "restart", "stall")
        self.assertEqual(command.wait(), 0)
        self.assertIn("started another program", command.stderr.read())
        self.expect_one_stall(self.report())
        service.end()

    def test_sandboxed_process(self):
        service = self.serve("sandbox")
        for _ in range(2):
            self.expect_one_stall(self.window(service, "stall"))
        service.end()

    def test_process_that_may_not_even_call_futex(self):
        service = self.serve("strict")
        self.window(service, "touch", "touch")
        self.assertEqual(global_locks(self.profile)["slow_lock"].acquisitions, 2)
        service.do("touch")

    @unittest.skipUnless(platform.machine() == "x86_64", "it has a system call in assembly")
    def test_sandbox_that_the_runtime_has_not_seen_is_refused(self):
        service = self.serve("hidden-strict")
        self.assertIn("seccomp", self.markword("record", "-p", service.pid, status=125).stderr)
        service.do("touch")

    def test_locks_that_are_left_to_glibc(self):
        self.expect_one_stall(self.window(self.serve(MARKWORD_LOCKS="glibc"), "stall"))

    def test_linked_program(self):
        service = self.serve(command=(os.environ["PLANTED_LINKED"], "serve"), LD_PRELOAD="")
        (door,) = self.window(service, "knock")["locks"]
        self.assertEqual((door["name"], door["type"]), ("shop::door", "monitor"))

    def test_refusals_name_the_cause(self):
        with subprocess.Popen(["true"]) as dead:
            pass
        in_file = self.serve(MARKWORD_PROFILE=os.path.abspath("own"))
        for words, cause in [
            (("-p", str(dead.pid)), "there is no process"),
            (("-p", str(os.getpid())), "does not use markword"),
            (("-p", in_file.pid), "in a file already"),
            (("-p", in_file.pid, "-o", "own"), "another run is being recorded"),
            (("-p", in_file.pid, "true"), "takes no program"),
            (("-p", "0"), "--pid"),
            (("--duration=1", "true"), "--pid"),
            ((), "PROGRAM or --pid"),
        ]:
            with self.subTest(words):
                self.assertIn(cause, self.markword("record", *words, status=125).stderr)
        self.assertEqual(os.listdir(), ["own"])


@unittest.skipUnless(os.geteuid() == 0, "only root can be other users")
class Strangers(ServiceCase):
    def test_other_user_in_other_namespaces(self):
        libraries = Path(PRELOAD).parent
        script = 'mount -t tmpfs none /mnt && cp -a "$0" "$1"/libmarkword*.so* /mnt && exec '
        script += "setpriv --reuid=65534 env LD_PRELOAD=/mnt/libmarkword-preload.so /mnt/service"
        spaces = "--mount-proc", "--pid", "--time", "--monotonic=5000", "--kill-child"
        words = "unshare", *spaces, "sh", "-c", script, SERVICE, libraries
        service = self.serve("jam", command=words, LD_PRELOAD="")
        service.pid = service.proc(f"task/{service.pid}/children").read_text().strip()
        command = self.attach(service)
        service.do("stall")
        report = self.detach(command)
        locks = by_name(report["locks"])
        self.assertEqual(locks["jam_lock"]["threads"][0]["name"], "jammed")
        self.assertIn("stall", functions(locks["ledger_lock"]["waiters"][0]))
        events = json.loads(self.markword("report", "-ftrace").stdout)["traceEvents"]
        ends = [event["ts"] + event["dur"] for event in events if event["ph"] == "X"]
        self.assertLess(max(ends), report["duration_ns"] / 1000 + 1000)

    def test_lack_of_permission(self):
        service = self.serve()
        words = "setpriv", "--bounding-set=-all", MARKWORD, "record", "-p", service.pid
        done = subprocess.run(words, capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, 125)
        self.assertIn("no permission", done.stderr)


if __name__ == "__main__":
    unittest.main()
