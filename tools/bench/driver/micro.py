"""The microbenchmarks: which shape runs on how many threads, and on what kind of machine."""

import json
from dataclasses import dataclass
from typing import Any

from contenders import CHECKERS, RECORDED, Launcher
from machines import OnMachine
from workload import Effort, Sample, Workload


@dataclass
class Micro(Workload):
    name: str
    shape: str
    threads: int
    summary: str
    studies_fairness: bool = False  # Runs five times as long, and always times its waits.

    def admits(self, contender: str) -> bool:
        return contender not in (RECORDED, *CHECKERS)

    def measure(self, launcher: Launcher, effort: Effort) -> Sample:
        seconds = effort.seconds * (5 if self.studies_fairness else 1)
        report = self.run(launcher, seconds)
        throughput = report["items_per_second"]
        longest_wait = None
        if "fairness" in report and (self.studies_fairness or effort.all_waits):
            longest_wait = self.run(launcher, seconds, "--waits")["longest_wait"]
        cpus_used = report["cpu_time"] / report["real_time"]
        return Sample(throughput, cpus_used / throughput, report.get("fairness"), longest_wait)

    def run(self, launcher: Launcher, seconds: float, *flags: str) -> Any:
        arguments = [self.shape, f"--threads={self.threads}", f"--seconds={seconds}", *flags]
        done = launcher.run([*launcher.contender.micro, *arguments, "--benchmark_format=json"])
        return json.loads(done.output)["benchmarks"][0]


def family(shape: str, threads: list[int], summary: str) -> list[Micro]:
    return [Micro(f"{shape}-{count}", shape, count, summary) for count in threads]


def on_an_idle_machine() -> list[Micro]:
    return [
        Micro("uncontended", "uncontended", 2, "one thread of several takes a lock"),
        Micro("recursive", "recursive", 2, "the same with a recursive mutex"),
        Micro("cache-miss", "cache-miss", 2, "the same with a cache-missing store inside"),
        Micro("single-threaded", "uncontended", 1, "a process with one thread takes a lock"),
        *family("counter", [2, 8, 32], "threads do nothing but increment one counter"),
        *family("moderate", [2, 8], "threads spend a tenth of their work under one lock"),
        *family("long-hold", [8], "threads hold one lock for about 50 us"),
        *family("polled", [2], "one thread works, and another polls its progress under a lock"),
        *family("striped", [2, 8], "threads take one of 64 locks at random"),
        *family("migrating", [4], "one of 256, up to 1024 times in a row"),
        *family("embedded", [2], "each thread locks one of its own 16 objects"),
        *family("by-address", [2], "the same with no lock in them; others use a sharded map"),
        *family("by-address-cold", [2], "the same with 16384 objects each"),
        *family("by-address-shared", [2], "the same with one object for all"),
        *family("hand-over", [2], "new objects with locks go from producer to consumer"),
        *family("hand-over-used", [2], "the same, after the producer locked each 300 times"),
        *family("ping-pong", [2], "threads take turns through a condition"),
        *family("queue", [2, 8], "producers and consumers share a queue of 64"),
        *family("wait-ping-pong", [2], "the turns again; monitors use wait and notify"),
        *family("wait-queue", [2, 8], "the queue again; monitors use wait and notify"),
        Micro("broadcast-8", "broadcast", 9, "one thread wakes eight, and waits for their answers"),
        *family("await-ring", [2, 8], "threads take turns, by await where there is one"),
        *family("await-queue", [2, 8], "the queue of 64, by await where there is one"),
        *family("await-watched", [2], "one thread takes a lock in which another waits"),
        *family("read-only", [1, 2], "threads take a read lock"),
        *family("rare-writes", [2, 8], "the same with 1% writes"),
        *family("read-mostly", [1, 2, 8], "the same with 10% writes"),
        *family("write-only", [1, 32], "the same with nothing but writes"),
        Micro("fair-counter-32", "counter", 32, "the counter for longer", studies_fairness=True),
        Micro("fair-sleep-8", "sleep-hold", 8, "holders sleep for 100 us", studies_fairness=True),
    ]


def microbenchmarks() -> list[Workload]:
    idle = on_an_idle_machine()
    repeated = ("counter-8", "moderate-8", "migrating-4", "ping-pong-2", "queue-8", "broadcast-8")
    again = [micro for micro in idle if micro.name in (*repeated, "read-mostly-8")]
    return [
        *idle,
        *(OnMachine(machine, micro) for machine in ("one-cpu", "loaded") for micro in again),
    ]
