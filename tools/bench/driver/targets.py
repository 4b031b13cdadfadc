"""What markword aims for, and whether a run got there."""

import statistics
from dataclasses import dataclass

from contenders import BASELINE, LINKED, PEERS, PRELOADED, RECORDED
from results import Result, Results, median, ratio

PARITY = 0.97  # The target of every workload that SPEEDUPS does not name.
SPEEDUPS = {
    "uncontended": 1.05,
    "recursive": 1.15,
    "cache-miss": 2,
    "counter-2": 4,
    "counter-8": 4,
    "counter-32": 4,
    "ping-pong-2": 6,
    "queue-2": 2,
    "queue-8": 2,
    "read-only-2": 4,
    "sqlite-scan": 1.1,
    "sqlite-insert": 1.5,
    "sqlite-shared": 2.3,
    "leveldb-write": 1.7,
    "kyoto": 1.2,
}
IN_THE_MEAN = (
    "sqlite-scan",
    "sqlite-insert",
    "sqlite-shared",
    "leveldb-write",
    "leveldb-read",
    "kyoto",
)


@dataclass(frozen=True)
class Target:
    workload: str
    quantity: str
    value: float | None  # None if something that it needs was not measured.
    bound: float
    at_most: bool = False

    @property
    def met(self) -> bool | None:
        if self.value is None:
            return None
        return self.value <= self.bound if self.at_most else self.value >= self.bound


def over_best_peer(name: str, row: dict[str, Result], contender: str, bound: float) -> Target:
    """A verdict needs every peer: the one that is absent might be the best."""
    speeds = {peer: speed for peer in PEERS if (speed := median(row, peer))}
    ours = median(row, contender)
    if ours is None or len(speeds) < len(PEERS):
        return Target(name, f"{contender} / best peer", None, bound)
    best = max(speeds, key=lambda peer: speeds[peer])
    return Target(name, f"{contender} / best peer ({best})", ours / speeds[best], bound)


def added_start_time(name: str, row: dict[str, Result]) -> Target:
    ours, theirs = median(row, PRELOADED), median(row, BASELINE)
    added = 1000 / ours - 1000 / theirs if ours and theirs else None
    return Target(name, "milliseconds added", added, 1, at_most=True)


def targets_of(name: str, row: dict[str, Result]) -> list[Target]:
    if name == "process-start":
        return [added_start_time(name, row)]
    if name.startswith("fair-"):
        wait = ratio(row, PRELOADED, "longest_wait")
        return [
            Target(name, "fairness", median(row, PRELOADED, "fairness"), 0.9),
            Target(name, "longest wait / glibc", wait, 1, at_most=True),
        ]
    found = [Target(name, "markword / glibc", ratio(row, PRELOADED), SPEEDUPS.get(name, PARITY))]
    if RECORDED in row:
        recorded, plain = median(row, RECORDED), median(row, PRELOADED)
        share = recorded / plain if recorded and plain else None
        found.append(Target(name, "recorded / markword", share, 0.95))
    if name == "uncontended":
        found.append(Target(name, "linked / glibc", ratio(row, LINKED), 4))
        found.append(over_best_peer(name, row, LINKED, 1))
    if name.startswith("counter-"):
        found.append(over_best_peer(name, row, PRELOADED, 1.3))
    if name.startswith("long-hold-"):
        cpu_time = ratio(row, PRELOADED, "cpu_time")
        found.append(Target(name, "CPU time / glibc", cpu_time, 1.15, at_most=True))
    return found


def judge(results: Results) -> list[Target]:
    found = [target for name, row in results.items() for target in targets_of(name, row)]
    if all(name in results for name in IN_THE_MEAN):
        ratios = [value for name in IN_THE_MEAN if (value := ratio(results[name], PRELOADED))]
        mean = statistics.geometric_mean(ratios) if len(ratios) == len(IN_THE_MEAN) else None
        found.append(Target("SQLite, LevelDB, Kyoto", "geometric mean / glibc", mean, 1.5))
    return found
