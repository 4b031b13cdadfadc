"""Results as tables and as JSON."""

import json
import os
import platform
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from contenders import BASELINE
from results import METRICS, Ratio, Result, Results, Summary, ratio
from tabulate import tabulate

PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3, "": 1, "m": 1e-3, "u": 1e-6, "n": 1e-9}


def scaled(value: float, unit: str) -> str:
    value = float(f"{value:.3g}")
    prefix = next((prefix for prefix, size in PREFIXES.items() if value >= size), "n")
    return f"{value / PREFIXES[prefix]:.3g} {prefix}{unit}"


COLUMNS: dict[str, Callable[[float], str]] = {
    "throughput": lambda value: scaled(value, "/s"),
    "cpu_time": lambda value: scaled(value, "s"),
    "fairness": lambda value: f"{value:.2f}",
    "longest_wait": lambda value: scaled(value, "s"),
}


def cell(metric: str, summary: Summary | None) -> str:
    return f"{COLUMNS[metric](summary.median)} ±{summary.spread:<4.0%}" if summary else ""


def standing(speedup: Ratio | None) -> str:
    if not speedup:
        return ""
    interval = " ({:.2f} to {:.2f})".format(*speedup.interval) if speedup.interval else ""
    return f"{speedup.median:.2f}x{interval}"


def workload_table(name: str, row: dict[str, Result]) -> str:
    lines = []
    for contender, result in row.items():
        speedup = ratio(row, contender) if contender != BASELINE else None
        cpu_time = ratio(row, contender, "cpu_time") if speedup else None
        against_glibc = [standing(speedup), f"{cpu_time.median:.2f}x" if cpu_time else ""]
        figures = [cell(metric, result.summary(metric)) for metric in METRICS]
        rounds = len(result.samples) if result.status == "ok" else result.status
        lines.append([contender, rounds, *against_glibc, *figures])
    headers = [name, "rounds", "speed / glibc", "CPU / glibc", "throughput", "CPU an operation"]
    return str(tabulate(lines, [*headers, "fairness", "longest wait"], disable_numparse=True))


def troubles(results: Results) -> list[str]:
    lines = (
        f"{result.status}: {contender}: {result.reason}"
        for row in results.values()
        for contender, result in row.items()
        if result.reason
    )
    return list(dict.fromkeys(lines))


def machine() -> dict[str, object]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "cpu": model[1] if model else platform.machine(),
        "cpus": len(os.sched_getaffinity(0)),
        "kernel": platform.release(),
        "libc": " ".join(platform.libc_ver()),
    }


def describe(row: dict[str, Result], contender: str) -> dict[str, object]:
    result = row[contender]
    metrics = {m: asdict(summary) for m in METRICS if (summary := result.summary(m))}
    ratios = {m: asdict(found) for m in METRICS if (found := ratio(row, contender, m))}
    facts = {"status": result.status, "reason": result.reason, "counters": result.counters}
    return {**facts, **metrics, "over_glibc": ratios}


def as_json(settings: dict[str, object], results: Results) -> str:
    document = {
        "version": 2,
        "machine": machine(),
        "settings": settings,
        "workloads": {
            name: {contender: describe(row, contender) for contender in row}
            for name, row in results.items()
        },
    }
    return json.dumps(document, indent=1) + "\n"
