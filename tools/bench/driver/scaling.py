"""The microbenchmarks across thread counts, for a machine with many CPUs."""

import argparse
import os

from contenders import BASELINE
from micro import Micro, on_an_idle_machine
from report import cell, machine
from results import Result, Results, ratio
from tabulate import tabulate
from workload import Workload

SHAPES = ("counter", "moderate", "long-hold", "striped", "queue", "read-only", "read-mostly")
IN_PAIRS = ("queue",)
MOST_THREADS = 10_000  # As the microbenchmarks allow.

Curves = dict[str, dict[int, dict[str, Result]]]  # By shape, then threads, then contender.


def thread_counts(text: str) -> list[int]:
    words = text.split(",")
    if not all(word.strip().isdecimal() and 1 <= int(word) <= MOST_THREADS for word in words):
        raise argparse.ArgumentTypeError(
            f"expected numbers from 1 to {MOST_THREADS} with commas between, not {text!r}"
        )
    return sorted(set(map(int, words)))


def default_thread_counts() -> list[int]:
    """Doubles up to the number of CPUs, and ends with twice as many threads as CPUs."""
    cpus = len(os.sched_getaffinity(0))
    return sorted({*(2**power for power in range(cpus.bit_length())), cpus, 2 * cpus})


def workloads(counts: list[int]) -> list[Workload]:
    summaries = {micro.shape: micro.summary for micro in reversed(on_an_idle_machine())}
    return [
        Micro(f"{shape}-{threads}", shape, threads, summaries[shape])
        for shape in SHAPES
        for threads in counts
        if shape not in IN_PAIRS or threads % 2 == 0
    ]


def curves(results: Results) -> Curves:
    found: Curves = {}
    for name, row in results.items():
        shape, _, threads = name.rpartition("-")
        found.setdefault(shape, {})[int(threads)] = row
    return found


def standing(row: dict[str, Result], contender: str) -> str:
    throughput = cell("throughput", row[contender].summary("throughput")).strip()
    speedup = ratio(row, contender) if contender != BASELINE else None
    return (
        f"{throughput} ({speedup.median:.2f}x)" if speedup else throughput or row[contender].status
    )


def as_markdown(results: Results) -> str:
    parts = [
        "# {cpu}, {cpus} CPUs, Linux {kernel}, {libc}".format_map(machine()),
        "Operations a second: the median, half the range, and the ratio to glibc's.",
    ]
    for shape, rows in curves(results).items():
        contenders = list(next(iter(rows.values())))
        lines = [[str(n), *(standing(row, c) for c in contenders)] for n, row in rows.items()]
        table = tabulate(lines, ["threads", *contenders], "github", disable_numparse=True)
        parts += [f"## {shape}", table]
    return "\n\n".join(parts) + "\n"
