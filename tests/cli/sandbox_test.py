"""The command and the runtime, under a seccomp filter that they have inherited."""

import os
import re
import subprocess
import unittest

from command import MARKWORD, PRELOAD, CommandTest

FILTERED, LOCKER = os.environ["TEST_FILTERED"], os.environ["TEST_LOCKER"]
UNTRUSTED = "no bias: a seccomp filter that is not trusted"
HARMLESS = [FILTERED, "acct"]
FATAL = ["membarrier", "madvise", "sched_getparam", "sched_getscheduler", "sched_yield", "getcpu"]


def run(*words, **env):
    return subprocess.run(
        [*map(str, words)],
        env={"PATH": os.environ["PATH"], **env},
        capture_output=True,
        text=True,
        timeout=100,
        check=False,
    )


def biases(done):
    return int(re.findall(r"biases=(\d+)", done.stderr)[-1])


class Sandbox(CommandTest):
    def expect_speed(self, done, full):
        self.expect(done, 0)
        self.assertEqual(biases(done) > 0, full, done.stderr)
        self.assertEqual(UNTRUSTED not in done.stderr, full, done.stderr)

    def test_run_keeps_full_speed_under_a_harmless_filter(self):
        self.expect_speed(run(*HARMLESS, MARKWORD, "run", "--stats", LOCKER), full=True)

    def test_run_does_not_vouch_for_a_fatal_filter(self):
        for call in FATAL:
            with self.subTest(call):
                done = run(FILTERED, call, MARKWORD, "run", "--stats", LOCKER)
                self.expect_speed(done, full=False)

    def test_a_filter_that_a_descendant_adds_is_not_trusted(self):
        done = run(*HARMLESS, MARKWORD, "run", "--stats", FILTERED, "membarrier", LOCKER)
        self.expect_speed(done, full=False)

    def test_a_bare_preload_has_to_be_told(self):
        preload = ["env", f"LD_PRELOAD={PRELOAD}", "MARKWORD_STATS=on"]
        self.expect_speed(run(*HARMLESS, *preload, LOCKER), full=False)
        advice = re.findall(
            r"MARKWORD_TRUSTED_FILTERS=\d+", run(*HARMLESS, MARKWORD, "info").stdout
        )
        self.expect_speed(run(*HARMLESS, *preload, advice[0], LOCKER), full=True)

    def test_a_program_without_locks_needs_no_futex(self):
        self.expect(run(FILTERED, "futex", "true", LD_PRELOAD=PRELOAD), 0)

    def test_stats_tell_of_a_filter_that_came_later(self):
        done = run(MARKWORD, "run", "--stats", LOCKER, "--confine")
        self.expect(done, 0, "no more bias: the program has confined itself")

    def test_stats_do_not_break_a_limit_on_file_size(self):
        script = 'ulimit -f 0; exec "$@" 2>"$0"'
        for flags in (), ("--confine",):
            log = self.work / "log"
            self.expect(run("sh", "-c", script, log, MARKWORD, "run", "--stats", LOCKER, *flags), 0)

    def test_info_survives_and_says_what_it_costs(self):
        done = run(FILTERED, "membarrier", FILTERED, "io_uring_setup", MARKWORD, "info")
        self.expect(done, 0)
        self.assertRegex(done.stdout, r"Seccomp +\d+ filters, not known to allow.*bias no lock")
        self.assertRegex(done.stdout, r"io_uring futex +no \(a filter kills")

    def test_the_program_inherits_no_trace_of_the_trial(self):
        show = ["grep", "-E", "^(SigPnd|ShdPnd|SigIgn)", "/proc/self/status"]
        for setting in "--block-signal=CHLD", "--ignore-signal=CHLD":
            with self.subTest(setting):
                plain = run(*HARMLESS, "env", setting, *show)
                done = run(*HARMLESS, "env", setting, MARKWORD, "run", *show)
                self.assertEqual((done.returncode, done.stdout), (0, plain.stdout))


if __name__ == "__main__":
    unittest.main()
