"""Runs the contenders in interleaved rounds, and keeps what they measured."""

import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace

from contenders import BASELINE, PRELOADED, Contender, Failed, Launcher, Missing, NotOffered
from workload import Effort, Sample, Workload

METRICS = [metric.name for metric in fields(Sample)]


@dataclass(frozen=True)
class Summary:
    median: float
    least: float
    most: float
    samples: list[float]

    @property
    def spread(self) -> float:
        """Half of the range, as a share of the median."""
        return (self.most - self.least) / 2 / self.median if self.median else 0


@dataclass
class Result:
    status: str = "ok"  # Or "not offered", "missing" or "failed".
    reason: str = ""
    samples: list[Sample] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=dict)

    def summary(self, metric: str) -> Summary | None:
        values = [getattr(sample, metric) for sample in self.samples]
        if self.status != "ok" or None in values:
            return None
        return Summary(statistics.median(values), min(values), max(values), values)

    @contextmanager
    def noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except NotOffered:
            self.status = "not offered"
        except Missing as error:
            self.status, self.reason = "missing", str(error)
        except Failed as error:
            self.status, self.reason = "failed", str(error)


Results = dict[str, dict[str, Result]]  # By workload, then by contender.


def median(row: dict[str, Result], contender: str, metric: str = "throughput") -> float | None:
    summary = row[contender].summary(metric) if contender in row else None
    return summary.median if summary else None


def ratio(row: dict[str, Result], contender: str, metric: str = "throughput") -> float | None:
    """The contender's median over glibc's."""
    ours, theirs = median(row, contender, metric), median(row, BASELINE, metric)
    return ours / theirs if ours is not None and theirs else None


def prove_preload(workload: Workload, launcher: Launcher, effort: Effort) -> dict[str, int]:
    """Has the runtime report from inside the workload, in a short run: counting may cost time."""
    workload.measure(launcher, replace(effort, seconds=max(effort.seconds / 20, 0.001)))
    if not launcher.counters:
        raise Failed("the preload was not active: it printed no counters")
    return launcher.counters


def compete(
    workload: Workload, contenders: list[Contender], rounds: int, effort: Effort
) -> dict[str, Result]:
    patience = 30 + 30 * effort.scale
    row = {contender.name: Result() for contender in contenders}
    for number in range(rounds):
        # Back and forth, so that a drift in the machine's speed favours nobody.
        for contender in reversed(contenders) if number % 2 else contenders:
            result = row[contender.name]
            if result.status != "ok":
                continue
            with result.noting_trouble():
                if number == 0 and contender.name == PRELOADED:
                    counting = Launcher(contender, patience, stats=True)
                    result.counters = prove_preload(workload, counting, effort)
                launcher = Launcher(contender, patience)
                result.samples.append(workload.measure(launcher, effort))
                result.counters = launcher.counters or result.counters
    return row
