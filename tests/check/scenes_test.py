"""What `markword check` finds, and where it is silent."""

import itertools
import json
import os
import random
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from command import LINKED_SCENES, SCENES, markword

FOUND = 66
NOT_APPLICABLE = 77

# By the start of its name, the one finding that a scene must draw. "serial" ones have an inversion
# that their threads cannot run into. The locks of a finding are the culprits, or are not global.
KINDS = {
    "clean": None,
    "serial": None,
    "inverted": "lock-order",
    "deadlock": "deadlock",
    "exit_holding": "exit-holding",
    "foreign_unlock": "foreign-unlock",
    "destroy_held": "destroy-held",
    "wait_holding": "wait-holding",
}


def check(*words):
    done = markword("check", "-f", "json", *words, env={"TEST_PLUGIN": os.environ["TEST_PLUGIN"]})
    report = json.loads(done.stderr[done.stderr.index("{") :])
    return report | {"status": done.returncode, "stderr": done.stderr}


def check_each(commands):
    with ThreadPoolExecutor(8) as pool:  # Many of them sleep.
        runs = [pool.submit(check, *words) for words in commands]
    return [run.result() for run in runs]


def scenes_named(*prefixes):
    return [
        (program, name)
        for program in (SCENES, LINKED_SCENES)
        for name in subprocess.check_output([program], text=True).split()
        if name.startswith(prefixes)
    ]


def kind_of(name):
    return next(kind for prefix, kind in KINDS.items() if name.startswith(prefix))


class Scenes(unittest.TestCase):
    def expect(self, flags, scenes, kind_of=kind_of):
        self.assertTrue(scenes)
        reports = check_each([*flags, *scene] for scene in scenes)
        for (_, name), report in zip(scenes, reports, strict=True):
            with self.subTest(name):
                if report["exit_status"] == NOT_APPLICABLE:
                    self.skipTest(report["stderr"].partition("\n")[0])
                kinds = [finding["kind"] for finding in report["findings"]]
                self.assertEqual(kinds, [kind_of(name)] if kind_of(name) else [], report["stderr"])
                self.assertEqual(report["status"], FOUND if kinds else 0, report["stderr"])
                self.assertIn(report["exit_status"], (0, None), report["stderr"])
                self.assertEqual(report["unchecked"], [])
                for finding in report["findings"]:
                    self.assertTrue(finding["locks"])
                    for lock in finding["locks"]:
                        self.assertRegex(lock["name"], r"culprit|^0x\w+ \(first used in ")

    def test_each_draws_what_its_name_says(self):
        self.expect([], scenes_named(*KINDS))

    def test_when_glibc_runs_the_locks(self):
        some = "inverted_t", "inverted_adaptive", "inverted_reader", "clean_heap", "deadlock_of_two"
        self.expect(["--locks=glibc"], scenes_named(*some, "destroy_held", "deadlock_upgrade"))

    def test_any_thread_reports_what_only_threads_rule_out(self):
        self.expect(["--any-thread"], scenes_named("serial"), lambda _: "lock-order")
        self.expect(["--any-thread"], scenes_named("clean_gate", "clean_try"))

    def test_an_address_is_trusted_only_on_request(self):
        (scene,) = scenes_named("doubtful")
        report = check(*scene)
        self.assertEqual(report["status"], 0)
        self.assertIn("--trust-addresses", *report["unchecked"])
        self.expect(["--trust-addresses"], [scene], lambda _: "lock-order")

    def test_a_long_cycle_is_reported_whole(self):
        (finding,) = check(SCENES, "inverted_ring_of_hundreds")["findings"]
        threads = finding["threads"]
        self.assertEqual(len({thread["tid"] for thread in threads}), 300)
        for thread, following in zip(threads, threads[1:] + threads[:1], strict=True):
            self.assertEqual(thread["call"]["lock"], following["holds"]["lock"])

    def test_one_fault_on_many_instances_is_reported_once(self):
        report = check(SCENES, "bank")
        (finding,) = report["findings"]
        self.assertEqual(report["unchecked"], [])
        for lock in finding["locks"]:
            self.assertIn("(first used in open_account (lifetimes.c:", lock["name"])

    def test_a_wait_for_a_thread_that_has_exited_is_a_deadlock(self):
        findings = check(SCENES, "behind_a_thread_that_has_exited")["findings"]
        self.assertEqual([finding["kind"] for finding in findings], ["exit-holding", "deadlock"])

    def test_both_stacks_are_whole_though_the_first_has_returned(self):
        source = Path(__file__).with_name("linked.cpp").read_text().splitlines()
        (finding,) = check(LINKED_SCENES, "inverted_std_mutexes")["findings"]
        thread = finding["threads"][0]
        self.assertEqual(thread["name"], r"server\x1b[2J")
        for use, which in (thread["holds"], "outer"), (thread["call"], "inner"):
            self.assertEqual(
                [source[frame["line"] - 1].partition("// Line: ")[2] for frame in use["stack"][:3]],
                [f"takes the {which}", f"calls for the {which}", "calls for both"],
            )

    def test_a_hold_that_an_event_loop_has_regained_has_a_stack(self):
        report = check(LINKED_SCENES, "inverted_after_a_request")
        if report["exit_status"] == NOT_APPLICABLE:
            self.skipTest(report["stderr"].partition("\n")[0])
        (finding,) = report["findings"]
        self.assertIn("nest_after_a_request", json.dumps(finding["threads"][0]["holds"]["stack"]))


def can_deadlock(threads):
    """By trying every state: each thread has made so many of its calls."""

    def clash(one, other):
        same_lock = one[1] == other[1] and (one[0] in "rw") == (other[0] in "rw")
        return same_lock and not one[0] == other[0] == "r"

    for counts in itertools.product(*(range(len(calls)) for calls in threads)):
        active = [(calls[:n], calls[n]) for calls, n in zip(threads, counts, strict=True) if n]
        if any(
            clash(one, other)
            for (held, _), (also_held, _) in itertools.combinations(active, 2)
            for one, other in itertools.product(held, also_held)
        ):
            continue
        holds = [hold for held, _ in active for hold in held]
        if active and all(
            call[0] != "t" and any(clash(call, hold) for hold in holds) for _, call in active
        ):
            return True
    return False


class AgainstAModel(unittest.TestCase):
    def test_random_programs(self):
        chance = random.Random(1)
        locks = [*(("lllt", number) for number in "0123"), *(("rrw", number) for number in "012")]

        def calls():
            chosen = chance.sample(locks, chance.choice((2, 2, 3, 4)))
            return [chance.choice(ways) + number for ways, number in chosen]

        count = int(os.environ.get("CHECK_PROGRAMS", "60"))
        programs = [[calls() for _ in range(chance.randint(3, 6))] for _ in range(count)]
        reports = check_each([SCENES, "script", *map("".join, threads)] for threads in programs)
        for threads, report in zip(programs, reports, strict=True):
            self.assertEqual(report["status"], FOUND if can_deadlock(threads) else 0, threads)
        self.assertEqual({report["status"] for report in reports}, {0, FOUND})


if __name__ == "__main__":
    unittest.main()
