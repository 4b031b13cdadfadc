"""What every workload has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from contenders import BASELINE, PRELOADED, Launcher

DEFAULT_SECONDS = 0.2


@dataclass(frozen=True)
class Effort:
    build: Path
    seconds: float  # Of one microbenchmark run. Everything else scales with it.
    all_waits: bool = False

    @property
    def scale(self) -> float:
        return self.seconds / DEFAULT_SECONDS


@dataclass(frozen=True)
class Sample:
    throughput: float  # Operations a second.
    cpu_time: float  # Seconds an operation, over all threads.
    fairness: float | None = None
    longest_wait: float | None = None


class Workload(ABC):
    name: str
    summary: str

    def admits(self, contender: str) -> bool:
        return contender in (BASELINE, PRELOADED)

    @abstractmethod
    def measure(self, launcher: Launcher, effort: Effort) -> Sample:
        """Runs once, and checks the result."""
