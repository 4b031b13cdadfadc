"""The microbenchmarks: which shape runs on how many threads, and on what kind of machine."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from contenders import RECORDED, Launcher
from workload import Effort, Sample, Workload


@contextmanager
def on_one_cpu() -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@contextmanager
def beside_another_job() -> Iterator[None]:
    """Keeps every CPU busy. The job stops by itself if this process is killed."""
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            spin = ["sh", "-c", "while kill -0 $PPID; do :; done"]
            stack.callback(stack.enter_context(subprocess.Popen(spin)).kill)
        yield


MACHINES = {"one-cpu": on_one_cpu, "loaded": beside_another_job}


@dataclass
class Micro(Workload):
    name: str
    shape: str
    threads: int
    summary: str
    machine: str = ""
    studies_fairness: bool = False  # Runs five times as long, and always times its waits.

    def admits(self, contender: str) -> bool:
        return super().admits(contender) if self.machine else contender != RECORDED

    def on(self, machine: str) -> "Micro":
        summary = "the same on one CPU" if machine == "one-cpu" else "the same on busy CPUs"
        return replace(self, name=f"{machine}/{self.name}", summary=summary, machine=machine)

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
        with MACHINES[self.machine]() if self.machine else nullcontext():
            done = launcher.run([*launcher.contender.micro, *arguments, "--benchmark_format=json"])
        return json.loads(done.output)["benchmarks"][0]


def family(shape: str, threads: list[int], summary: str) -> list[Micro]:
    return [Micro(f"{shape}-{count}", shape, count, summary) for count in threads]


def microbenchmarks() -> list[Micro]:
    plain = [
        Micro("uncontended", "uncontended", 2, "one thread of several takes a lock"),
        Micro("recursive", "recursive", 2, "the same with a recursive mutex"),
        Micro("cache-miss", "cache-miss", 2, "the same with a cache-missing store inside"),
        Micro("single-threaded", "uncontended", 1, "a process with one thread takes a lock"),
        *family("counter", [2, 8, 32], "threads do nothing but increment one counter"),
        *family("moderate", [4], "threads spend a tenth of their work under one lock"),
        *family("long-hold", [8], "threads hold one lock for about 50 us"),
        *family("polled", [2], "one thread works, and another polls its progress under a lock"),
        *family("striped", [4], "threads take one of 256 locks at random"),
        *family("migrating", [4], "the same, up to 1024 times in a row"),
        *family("hand-over", [2], "new objects with locks go from producer to consumer"),
        *family("hand-over-used", [2], "the same, after the producer locked each 300 times"),
        *family("ping-pong", [2], "threads take turns through a condition"),
        *family("queue", [2, 8], "producers and consumers share a queue of 64"),
        Micro("broadcast-8", "broadcast", 9, "one thread wakes eight, and waits for their answers"),
        *family("read-only", [2], "threads take a read lock"),
        *family("read-mostly", [2, 8], "the same with 10% writes"),
        Micro("fair-counter-32", "counter", 32, "the counter for longer", studies_fairness=True),
        Micro("fair-sleep-8", "sleep-hold", 8, "holders sleep for 100 us", studies_fairness=True),
    ]
    repeated = ("counter-8", "moderate-4", "migrating-4", "ping-pong-2", "queue-8", "broadcast-8")
    repeated_too = [micro for micro in plain if micro.name in (*repeated, "read-mostly-8")]
    return plain + [micro.on(machine) for machine in MACHINES for micro in repeated_too]
