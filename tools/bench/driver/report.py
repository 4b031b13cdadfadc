"""Results as tables and as JSON."""

import json
import os
import platform
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from results import METRICS, Result, Results, Summary, ratio
from tabulate import tabulate  # type: ignore
from targets import Target

PREFIXES = {"G": 1e9, "M": 1e6, "k": 1e3, "": 1, "m": 1e-3, "u": 1e-6, "n": 1e-9}
SIGNS = {True: "<=", False: ">="}
VERDICTS = {True: "met", False: "MISSED", None: "not measured"}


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


def workload_table(name: str, row: dict[str, Result]) -> str:
    lines = []
    for contender, result in row.items():
        speedup = ratio(row, contender)
        standing = f"{speedup:.2f}x" if speedup else "" if result.status == "ok" else result.status
        lines.append([contender, standing, *(cell(m, result.summary(m)) for m in METRICS)])
    headers = [name, "/ glibc", "throughput", "CPU an operation", "fairness", "longest wait"]
    return str(tabulate(lines, headers, disable_numparse=True))


def target_table(targets: list[Target]) -> str:
    lines = [
        [t.workload, t.quantity, t.value, f"{SIGNS[t.at_most]} {t.bound}", VERDICTS[t.met]]
        for t in targets
    ]
    return str(tabulate(lines, ["workload", "quantity", "measured", "target", ""], floatfmt=".3f"))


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


def describe(result: Result) -> dict[str, object]:
    metrics = {m: asdict(summary) for m in METRICS if (summary := result.summary(m))}
    return {"status": result.status, "reason": result.reason, "counters": result.counters} | metrics


def as_json(settings: dict[str, object], results: Results, targets: list[Target]) -> str:
    document = {
        "version": 1,
        "machine": machine(),
        "settings": settings,
        "workloads": {
            name: {contender: describe(result) for contender, result in row.items()}
            for name, row in results.items()
        },
        "targets": [asdict(target) | {"met": target.met} for target in targets],
    }
    return json.dumps(document, indent=1) + "\n"
