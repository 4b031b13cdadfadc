"""`markword check` as a command: its statuses, output, suppressions and processes."""

import json
import signal
import subprocess
import unittest
from typing import Any

from command import LINKED_SCENES, MARKWORD, SCENES, CommandTest, markword

FOUND = 66
INVERTED = SCENES, "inverted_two_locks"
PIPES: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


def check(*words, **options):
    return markword("check", *words, **options)


def start_check(*words, **options):
    return subprocess.Popen([MARKWORD, "check", *words], text=True, **PIPES, **options)


class Output(CommandTest):
    def test_a_clean_program_keeps_its_streams_and_status(self):
        done = check("sh", "-c", "cat; echo b >&2; exit 3", input="a", env={"TMPDIR": self.work})
        self.assertEqual((done.returncode, done.stdout, done.stderr), (3, "a", "b\n"))
        self.assertEqual(list(self.work.iterdir()), [])

    def test_death_by_a_signal_is_passed_on(self):
        self.expect(check("sh", "-c", "kill -USR1 $$"), -signal.SIGUSR1)

    def test_text(self):
        done = check(*INVERTED)
        self.expect(done, FOUND, "potential deadlock on culprit_a, culprit_b", ": 1 finding\n")
        self.assertRegex(
            done.stderr,
            r'thread \d+ "scenes" of scenes \(pid \d+\)\n'
            r" +holds culprit_b\n +backward \(scene.c:\d+\)\n +act \(scene.c:\d+\)\n"
            r" +and locks culprit_a\n +backward \(scene.c:\d+\)\n",
        )

    def test_a_file(self):
        path = self.work / "the report"
        done = check("-o", path, "--format=JSON", SCENES, "inverted_before_sigkill")
        self.assertEqual((done.returncode, done.stderr), (FOUND, "markword: 1 finding\n"))
        report = json.loads(path.read_text())
        self.assertEqual((len(report["findings"]), report["signal"]), (1, signal.SIGKILL))
        self.assertEqual(report["checked"], {"processes": 1, "threads": 3, "locks": 2, "orders": 2})
        self.expect(check("-o", path, self.work / "missing"), 127, "cannot run")
        self.assertEqual(json.loads(path.read_text()), report)
        self.expect(check("-o", path, "true"), 0)
        self.assertEqual(path.read_text(), "")

    def test_a_file_that_cannot_be_written(self):
        done = check("-o", self.work / "no/such", "echo", "ran")
        self.expect(done, 125, "cannot write", "No such file")
        self.assertEqual(done.stdout, "")
        self.expect(check("-o", "/dev/full", *INVERTED), FOUND, "No space left")

    def test_kinds_can_be_switched_off(self):
        self.expect(check("--ignore", "Exit_Holding, lock-order", *INVERTED), 0)
        self.expect(check("--ignore=exit-holding", SCENES, "exit_holding_a_mutex"), 0)
        self.expect(check("--ignore=exit-holding", *INVERTED), FOUND)
        self.expect(check("--ignore=races", "true"), 125, "'races' is not a kind", "wait-holding")


class Suppressions(CommandTest):
    def check_with(self, text, *words):
        path = self.work / "known"
        path.write_bytes(text.encode())
        return check("--suppressions", path, *(words or INVERTED))

    def test_what_matches(self):
        for line in (
            "function:backward",
            "function:act",
            "library:scenes",
            "lock:culprit_?",
            "lock-order lock:*_b  # Known.",
            "\ufeff# Known.\r\n\r\n  Function : back* \r\n",
        ):
            with self.subTest(line):
                done = self.check_with(line)
                self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.expect(self.check_with("lock:culprit_c11", SCENES, "inverted_c11"), 0)
        self.expect(self.check_with("lock:open_account", SCENES, "bank"), 0)
        self.expect(self.check_with("function:*::serve", LINKED_SCENES, "inverted_std_mutexes"), 0)

    def test_what_does_not(self):
        lines = "function:back\nlibrary:libz.so\nlock:forward\nexit-holding lock:*\n"
        self.expect(self.check_with(lines), FOUND)

    def test_a_real_deadlock_needs_a_line_of_its_own(self):
        self.expect(self.check_with("lock:*", SCENES, "deadlock_of_two"), FOUND, "[deadlock]")

    def test_a_bad_line_is_named_before_anything_runs(self):
        for line, why in (
            ("mutex:a", "expected [KIND] function:PATTERN"),
            ("culprit_a", "not 'culprit_a'"),
            ("lock:", "has no pattern"),
            ("race lock:a", "'race' is not a kind"),
            ("lock:" + "a" * 5000, "longer than"),
        ):
            done = self.check_with(f"# Fine.\nlock:a\n{line}\n", "echo", "ran")
            self.expect(done, 125, "known:3: ", why)
            self.assertEqual(done.stdout, "")
        self.expect(check("-s", self.work / "none", "true"), 125, "cannot read", "No such file")
        self.expect(check("-s", self.work, "true"), 125, "cannot read", "Is a directory")

    def test_the_report_does_not_replace_them(self):
        self.expect(self.check_with("lock:a", "-o", self.work / "known", "true"), 125, "overwrite")
        self.assertEqual((self.work / "known").read_text(), "lock:a")


class Processes(CommandTest):
    def test_each_fault_of_a_suite_is_reported_once(self):
        scenes = "inverted_two_locks inverted_c11 inverted_two_locks exit_holding_a_mutex"
        done = check("sh", "-c", f'for scene in {scenes}; do "$0" $scene; done', SCENES)
        self.expect(done, FOUND, "markword: 3 findings\n")

    def test_what_cannot_be_checked_is_named(self):
        static = self.build("-static")
        self.expect(check(static), 7, "not checked: ", "statically linked")
        self.expect(check("sh", "-c", '"$0"; true', static), 0, "not checked: ", "statically")
        self.expect(check("env", "-i", *INVERTED), 0, "not checked: ", "without markword")
        self.expect(check("--only=nothing", *INVERTED), 0, "not checked: anything")

    def test_only_the_deadlocked_can_be_killed(self):
        done = check("--kill=deadlocked", SCENES, "deadlock_in_a_child")
        self.expect(done, FOUND, "deadlock on ", "markword: 1 finding\n")
        self.assertEqual(done.stdout, f"{signal.SIGKILL:d}\n")

    def test_signals_reach_the_program(self):
        script = 'trap "exit 5" TERM; echo ready; while :; do sleep 0.01; done'
        with start_check("sh", "-c", script) as process:
            process.stdout.readline()
            process.terminate()
            self.assertEqual(process.wait(20), 5)

    def test_a_signal_to_its_parent_does_not_come_back(self):
        self.expect(check("sh", "-c", "kill -USR1 $PPID; sleep 0.1"), 0)

    def flooder(self):
        """It has started, and fills the ring several times once its input ends."""
        script = '"$0" outlive /dev/stdout; true'
        process = start_check("sh", "-c", script, SCENES, env={"TMPDIR": self.work})
        process.stdout.readline()
        return process

    def test_nothing_is_lost_while_the_command_is_stopped(self):
        with self.flooder() as process:
            process.send_signal(signal.SIGSTOP)
            with self.assertRaises(subprocess.TimeoutExpired):
                process.communicate(timeout=0.5)
            process.send_signal(signal.SIGCONT)
            self.assertEqual((process.stdout.read(), process.wait(20)), ("done\n", FOUND))

    def test_descendants_go_on_if_the_command_is_killed(self):
        with self.flooder() as process:
            process.kill()
            self.assertEqual(process.communicate(timeout=20), ("done\n", ""))

    def test_a_finding_is_written_while_the_program_runs(self):
        with start_check("sh", "-c", '"$@"; cat', "sh", *INVERTED) as process:
            self.assertIn("potential deadlock", process.stderr.readline())
            process.communicate(timeout=20)
        self.assertEqual(process.returncode, FOUND)

    def daemon(self, *flags):
        """It has started by the time that the program ends."""
        script = 'exec 3<&0; mkfifo "$1"; "$0" outlive "$1" <&3 & read -r line <"$1"'
        return start_check(*flags, "sh", "-c", script, SCENES, self.work / "started")

    def test_a_daemon_is_not_waited_for_and_goes_on_unharmed(self):
        with self.daemon() as process:
            self.assertEqual(process.wait(20), 0)
            output, errors = process.communicate(timeout=20)
        self.assertEqual(output, "done\n")
        self.assertIn("the process that the program left running", errors)

    def test_a_daemon_can_be_waited_for(self):
        with self.daemon("--wait-for-all") as process:
            output, errors = process.communicate(timeout=20)
        self.assertEqual((process.returncode, output), (FOUND, "done\n"), errors)


if __name__ == "__main__":
    unittest.main()
