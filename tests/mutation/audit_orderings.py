#!/usr/bin/env python3
"""Takes each memory ordering out of the runtime in turn, and sees whether the explorer notices.

An ordering belongs to the line that names it, or that takes the sequentially consistent default.
The audit fails if the explorer can do without one that is named.
"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from os.path import normpath
from pathlib import Path
from typing import NamedTuple

from explorer import BUILD, EXPLORER, ROOT, first_failure, run

PROGRAM = BUILD / EXPLORER
WRAPPERS = ("arch/",)  # They pass on their caller's ordering.
# Its acquires pair with the interposer's start-up, for which the explorer has a stand-in.
OUT_OF_SIGHT = "lib/preload/glibc.hpp"
CENSUS_SEEDS = 2
EFFORT_FOR_NAMED = 10  # Times the usual.


class Line(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"

    def statement(self) -> str:
        """From this line to the end of its statement."""
        rest = (ROOT / self.file).read_text().splitlines()[self.number - 1 :]
        return re.split(r"[;{] *(?://.*|/\*.*)?\n", "\n".join(rest) + "\n", maxsplit=1)[0]


@dataclass
class Ordering:
    line: Line
    kind: str  # load, store or update
    order: str
    sites: set[int] = field(default_factory=set)
    shares: dict[str, float] = field(default_factory=dict)  # Of each scenario's accesses.


class Verdict(NamedTuple):
    needs: str  # The weakest order that passes.
    evidence: str = ""


@cache
def in_source(path: str) -> str | None:
    """Through ccache, an object may have been compiled in another copy of the source."""
    parts = Path(normpath(path)).parts
    tails = ("/".join(parts[start:]) for start in range(1, len(parts) - 1))
    return next((tail for tail in tails if (ROOT / tail).is_file()), None)


def find_sites() -> dict[int, Line]:
    """Where each of the runtime's atomic accesses returns to, and the line that it comes from."""
    code = run("objdump", "--disassemble", "--no-show-raw-insn", PROGRAM)
    calls = re.findall(r"^ *(\w+):.*<__tsan_atomic\d+_\w+>\n(?= *(\w+):)", code, re.MULTILINE)
    asked = "".join(f"{call}\n" for call, _ in calls)
    answers = run("addr2line", "--addresses", "--inlines", f"--exe={PROGRAM}", stdin=asked)
    sites = {}
    for (_, site), answer in zip(calls, re.split(r"(?m)^0x\w+\n", answers)[1:], strict=True):
        frames = re.findall(r"(.+):(\d+)", answer)
        lines = [Line(file, int(n)) for path, n in frames if (file := in_source(path))]
        line = next((line for line in lines if not line.file.startswith(WRAPPERS)), None)
        if line is None:
            sys.exit(f"the access at {site} was not inlined into its caller:\n{answer}")
        if not line.file.startswith("tests/"):
            sites[int(site, 16)] = line
    return sites


def take_census(sites: dict[int, Line]) -> list[Ordering]:
    output = run(PROGRAM, f"--seeds={CENSUS_SEEDS}", EXPLORER_CENSUS="1")
    found: dict[tuple[Line, str, str], Ordering] = {}
    for census, scenario in re.findall(r"((?:census .*\n)*)(\w+): \d+ rounds passed\n", output):
        rows = [row.split() for row in census.splitlines()]
        total = sum(int(count) for *_, count in rows)
        for _, site, kind, order, count in rows:
            if line := sites.get(int(site, 16)):
                ordering = found.setdefault((line, kind, order), Ordering(line, kind, order))
                ordering.sites.add(int(site, 16))
                ordering.shares[scenario] = ordering.shares.get(scenario, 0) + int(count) / total
    # The compiler has made copies of a line that so few rounds need not reach.
    by_line = defaultdict(list)
    for ordering in found.values():
        by_line[ordering.line].append(ordering)
    for address, line in sites.items():
        if len(by_line[line]) == 1:
            by_line[line][0].sites.add(address)
    return [found[key] for key in sorted(found)]


def failure_without(loss: str, ordering: Ordering, effort: int) -> str | None:
    """A named ordering gets a wider search, and then a deeper one."""
    if ordering.order == "seq_cst":
        return search(loss, ordering, effort // 3 + 1, effort)
    effort *= EFFORT_FOR_NAMED
    return search(loss, ordering, effort, effort) or search(loss, ordering, 2, effort)


def search(loss: str, ordering: Ordering, width: int, effort: int) -> str | None:
    """Shares about `effort` seeds among the scenarios in which it matters most."""
    scenarios = sorted(ordering.shares, key=lambda name: -ordering.shares[name])[:width]
    weaken = " ".join(f"{site:x}:{loss}" for site in ordering.sites)
    seeds = range(1, 2)
    while seeds:
        if failure := first_failure(PROGRAM, scenarios, seeds, EXPLORER_WEAKEN=weaken):
            return str(failure)
        seeds = range(seeds.stop, min(2 * seeds.stop, -(-effort // len(scenarios)) + 1))
    return None


def judge(ordering: Ordering, effort: int) -> Verdict:
    """What fails with some order fails with any weaker one, so few need to be tried."""
    evidence = failure_without("both", ordering, effort)
    if evidence is None:
        return Verdict("relaxed")
    needs = {"load": "acquire", "store": "release", "update": "acq_rel"}[ordering.kind]
    if ordering.order in ("acquire", "release"):
        return Verdict(ordering.order, evidence)
    if ordering.kind == "update":
        for loss, rest in (("acquire", "release"), ("release", "acquire")):
            if failure_without(loss, ordering, effort) is None:
                return Verdict(rest, evidence)
    if ordering.order == "seq_cst" and (failure := failure_without("order", ordering, effort)):
        return Verdict("seq_cst", failure)
    return Verdict(needs, evidence)


def is_relaxed(line: Line) -> bool:
    return re.search(r"kRelaxed|_RELAXED|_hint\(", line.statement()) is not None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="*", metavar="PLACE", help="how FILE:LINE begins")
    parser.add_argument("--effort", type=int, default=24, help="seeds for each try (24)")
    parser.add_argument("--jobs", type=int, default=1, help="tries at once (1)")
    arguments = parser.parse_args()
    if min(arguments.effort, arguments.jobs) < 1:
        parser.error("--effort and --jobs must be at least 1")

    run("ninja", "-C", BUILD, EXPLORER)
    places = tuple(arguments.places or [""])
    sites = {site: line for site, line in find_sites().items() if str(line).startswith(places)}
    if not sites:
        parser.error(f"no atomic access is at {' or '.join(places)}")
    reached = take_census(sites)
    reached = [ordering for ordering in reached if ordering.line.file != OUT_OF_SIGHT]
    ordered = [ordering for ordering in reached if ordering.order != "relaxed"]

    totals: Counter[tuple[str, str]] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = pool.map(lambda ordering: judge(ordering, arguments.effort), ordered)
        for it, (needs, evidence) in zip(ordered, verdicts, strict=True):
            print(f"{it.line}: {it.order} {it.kind} needs {needs}. {evidence}".strip(), flush=True)
            extent = "all" if needs == it.order else "none" if needs == "relaxed" else "some"
            totals["default" if it.order == "seq_cst" else "named", extent] += 1
    unreached = set(sites.values()) - {ordering.line for ordering in reached}
    unjudged = sorted(line for line in unreached if not is_relaxed(line))
    for line in unjudged:
        print(f"{line}: not judged")

    needless = totals["named", "some"] + totals["named", "none"]
    print(f"""
Named orderings
{totals["named", "all"]:5} are needed
{needless:5} are not, and must be relaxed, or caught by a new scenario
Sequentially consistent defaults
{totals["default", "all"]:5} are needed in full
{totals["default", "some"]:5} are needed as an acquire, a release or both, and left stronger
{totals["default", "none"]:5} are not shown to be needed at all, and left as they are
Lines with an ordering that no scenario reaches, or whose partner none does
{len(unjudged):5} are not judged""")
    return 1 if needless else 0


if __name__ == "__main__":
    sys.exit(main())
