"""Less kind machines. Each holds for this process and its children, while a workload runs."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from contenders import BASELINE, PRELOADED, Launcher, NotOffered
from workload import Effort, Sample, Workload

PERIOD_US = 100_000  # As containers have it.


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


def own_cpu_group() -> Path:
    """In the first version of cgroups if that has the controller, or else in the second."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    groups = {names: path for _, names, path in (line.split(":", 2) for line in lines)}
    names = next((names for names in groups if "cpu" in names.split(",")), "")
    return Path(f"/sys/fs/cgroup/{names}/{groups.get(names, '')}")


@contextmanager
def under_a_quota() -> Iterator[None]:
    """Allows half of the CPUs' time, in a group of its own below this process's."""
    parent = own_cpu_group()
    group = parent / f"markword-benchmark-{os.getpid()}"
    quota = PERIOD_US * len(os.sched_getaffinity(0)) // 2
    with ExitStack() as stack:
        try:
            group.mkdir()
            stack.callback(group.rmdir)
            limit = group / "cpu.max"
            (limit if limit.exists() else group / "cpu.cfs_quota_us").write_text(str(quota))
            (group / "cgroup.procs").write_text(str(os.getpid()))
        except OSError:
            raise NotOffered from None
        stack.callback((parent / "cgroup.procs").write_text, str(os.getpid()))
        yield


MACHINES = {
    "one-cpu": (on_one_cpu, "on one CPU"),
    "loaded": (beside_another_job, "on busy CPUs"),
    "quota": (under_a_quota, "with a quota of half the CPUs' time, if this user may set one"),
}


@dataclass
class OnMachine(Workload):
    machine: str
    workload: Workload

    def __post_init__(self) -> None:
        self.name = f"{self.machine}/{self.workload.name}"
        self.summary = f"the same {MACHINES[self.machine][1]}"

    def admits(self, contender: str) -> bool:
        return contender in (BASELINE, PRELOADED)

    def measure(self, launcher: Launcher, effort: Effort) -> Sample:
        with MACHINES[self.machine][0]():
            return self.workload.measure(launcher, effort)
