"""Runs the contenders in interleaved rounds, and keeps what they measured."""

import itertools
import math
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace

from contenders import BASELINE, PRELOADED, Contender, Failed, Launcher, Missing, NotOffered
from workload import Effort, Sample, Workload

METRICS = [metric.name for metric in fields(Sample)]
PRECISION = 0.05  # Rounds are added until each ratio's interval is this near to it.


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


@dataclass(frozen=True)
class Ratio:
    """The median of some ratios, with its 95% confidence interval if there are at least six."""

    median: float
    interval: tuple[float, float] | None

    @staticmethod
    def of(ratios: list[float]) -> "Ratio":
        """By the sign test, which assumes nothing about how the noise is distributed."""
        ratios, count = sorted(ratios), len(ratios)
        tails = itertools.accumulate(math.comb(count, below) for below in range(count))
        rank = sum(40 * tail <= 2**count for tail in tails)
        return Ratio(statistics.median(ratios), (ratios[rank - 1], ratios[-rank]) if rank else None)

    @property
    def is_precise(self) -> bool:
        return self.interval is not None and all(
            abs(end / self.median - 1) <= PRECISION for end in self.interval
        )


def ratio(row: dict[str, Result], contender: str, metric: str = "throughput") -> Ratio | None:
    """Over glibc's. Each is paired with the run of the same round, so that drift cancels."""
    ours, theirs = (row[c].summary(metric) if c in row else None for c in (contender, BASELINE))
    if not ours or not theirs or not theirs.least:
        return None
    return Ratio.of([a / b for a, b in zip(ours.samples, theirs.samples, strict=False)])


def still_running(contenders: list[Contender], row: dict[str, Result]) -> list[Contender]:
    """Those whose ratios are not precise yet, with glibc beside them."""
    unsure = {
        name
        for name, result in row.items()
        if name != BASELINE
        and result.status == "ok"
        and not ((r := ratio(row, name)) and r.is_precise)
    }
    return [c for c in contenders if c.name in unsure or (c.name == BASELINE and unsure)]


def prove_preload(workload: Workload, launcher: Launcher, effort: Effort) -> dict[str, int]:
    """Has the runtime report from inside the workload, in a short run: counting may cost time."""
    workload.measure(launcher, replace(effort, seconds=max(effort.seconds / 20, 0.001)))
    if not launcher.counters:
        raise Failed("the preload was not active: it printed no counters")
    return launcher.counters


def compete(
    workload: Workload, contenders: list[Contender], rounds: int, effort: Effort
) -> dict[str, Result]:
    """Plays at most that many rounds."""
    patience = 30 + 30 * effort.scale
    row = {contender.name: Result() for contender in contenders}
    for number in range(rounds):
        contenders = still_running(contenders, row) if number > 0 else contenders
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
