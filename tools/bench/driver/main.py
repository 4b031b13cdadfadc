"""Measures markword beside other locks, in microbenchmarks and under real programs.

Prints the median of each contender's ratios to glibc, round by round, with a 95% confidence
interval. Rounds are added until that is within 5%. The status is 1 if a run crashed, hung or gave a
wrong result.
"""

import argparse
import os
import re
import sys
from pathlib import Path

import report
import scaling
from contenders import Contender, all_contenders
from micro import Micro, microbenchmarks
from programs import programs
from results import Results, compete
from tabulate import tabulate
from workload import DEFAULT_SECONDS, Effort, Workload


def regex(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text.strip(), re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"bad regular expression {text!r}: {error}") from None


def option(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    return "MARKWORD_" + name.strip().upper().replace("-", "_").removeprefix("MARKWORD_"), value


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tools/benchmark", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("-w", "--workloads", type=regex, default="", metavar="REGEX", help="only names that match")
    slow = "likewise; tsan and helgrind run only if this is given"
    add("-c", "--contenders", type=regex, default="", metavar="REGEX", help=slow)
    add(
        "-r",
        "--rounds",
        type=int,
        default=20,
        help="at most; an interval takes 6 (default: %(default)s)",
    )
    add(
        "-s",
        "--seconds",
        type=float,
        default=DEFAULT_SECONDS,
        help="of one microbenchmark run; the other workloads scale with it (default: %(default)s)",
    )
    add(
        "-o",
        "--option",
        type=option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of markword(7); stats=on also prints the last round's counters",
    )
    add(
        "--scaling",
        type=scaling.thread_counts,
        nargs="?",
        const=scaling.default_thread_counts(),
        metavar="THREADS,...",
        help="run some microbenchmarks on each number of threads (default: up to twice the CPUs), "
        "and write scaling.json, scaling.svg and, beside the first, a table in Markdown",
    )
    add("--waits", action="store_true", help="time the waits of every contended microbenchmark")
    add("--json", type=Path, metavar="FILE", help="default: benchmark.json in the build directory")
    add("--chart", type=Path, metavar="FILE", help="default: benchmark.svg there, in a full run")
    add("--no-build", action="store_true", help="use build/, or $BUILD_DIR, as it is")
    add("--list", action="store_true", help="describe the workloads and name the contenders")
    return parser


def print_list(workloads: list[Workload], contenders: list[Contender]) -> None:
    lines = [
        [w.name, w.summary, f"{w.shape} -t {w.threads}" if isinstance(w, Micro) else ""]
        for w in workloads
    ]
    print(tabulate(lines, ["workload", "what happens", "arguments of tools/bench/micro-*"]))
    print("\ncontenders:", *(contender.name for contender in contenders))


def measure(
    workloads: list[Workload], contenders: list[Contender], rounds: int, effort: Effort
) -> Results:
    results: Results = {}
    for workload in workloads:
        entrants = [contender for contender in contenders if workload.admits(contender.name)]
        row = results[workload.name] = compete(workload, entrants, rounds, effort)
        print(report.workload_table(workload.name, row))
        for contender in entrants:
            if "MARKWORD_STATS" in contender.environment:
                counters = row[contender.name].counters
                print(f"{contender.name}:", *(f"{name}={n}" for name, n in counters.items()))
        print(flush=True)
    return results


def publish(results: Results, args: argparse.Namespace) -> None:
    summary = scaling.as_markdown(results) if args.scaling else ""
    print(summary, *report.troubles(results), sep="\n")
    settings = {"rounds": args.rounds, "seconds": args.seconds, "options": dict(args.option)}
    args.json.write_text(report.as_json(settings, results))
    print("Wrote", args.json)
    if args.scaling:
        args.json.with_suffix(".md").write_text(summary)
        print("Wrote", args.json.with_suffix(".md"))
    if args.chart:
        import chart  # Importing matplotlib takes as long as a short run.

        (chart.draw_scaling if args.scaling else chart.draw)(results, args.chart)
        print("Wrote", args.chart)


def main() -> int:
    parser = make_parser()
    args = parser.parse_args()
    build = Path(os.environ["BUILD_DIR"])
    everyone = all_contenders(build, dict(args.option))
    contenders = [c for c in everyone if args.contenders.search(c.name)]
    contenders = [c for c in contenders if args.contenders.pattern or not c.is_slow]
    offered = scaling.workloads(args.scaling) if args.scaling else [*microbenchmarks(), *programs()]
    workloads = [
        w
        for w in offered
        if args.workloads.search(w.name) and any(w.admits(c.name) for c in contenders)
    ]
    if not workloads:
        parser.error("no workload and contender match; --list names them")
    if args.list:
        print_list(workloads, contenders)
        return 0
    if args.rounds < 1 or not 0.001 <= args.seconds <= 3600:
        parser.error("--rounds must be at least 1, and --seconds from 0.001 to 3600")
    stem = "scaling" if args.scaling else "benchmark"
    args.json = args.json or build / f"{stem}.json"
    if args.scaling or not args.workloads.pattern:
        args.chart = args.chart or build / f"{stem}.svg"
    for path in [args.json, args.chart] if args.chart else [args.json]:
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            parser.error(f"cannot write {path}")
    if args.chart and args.chart.suffix.lower() not in (".svg", ".png", ".pdf"):
        parser.error("--chart must end in .svg, .png or .pdf")

    results = measure(workloads, contenders, args.rounds, Effort(build, args.seconds, args.waits))
    publish(results, args)
    statuses = {result.status for row in results.values() for result in row.values()}
    return 1 if "failed" in statuses or "ok" not in statuses else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
