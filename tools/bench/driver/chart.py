"""Draws the contenders' throughput: over glibc's for each workload, or across thread counts."""

from pathlib import Path

import matplotlib  # type: ignore
from contenders import BASELINE, LINKED, PRELOADED
from matplotlib.figure import Figure  # type: ignore
from report import machine
from results import Results, median, ratio
from scaling import curves

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "markword", "font.size": 9})
TITLE = "{cpu}, {cpus} CPUs, {libc}"

# Marker and colour. Markword's stand out, and the peers differ in shape too.
STYLES = {
    PRELOADED: ("o", "#d55e00"),
    LINKED: ("D", "#e69f00"),
    "adaptive": ("s", "#777777"),
    "nsync": ("^", "#0072b2"),
    "abseil": ("v", "#009e73"),
    "tbb": ("P", "#56b4e9"),
    "hotspot": ("x", "#cc79a7"),
    "hotspot-biased": ("*", "#cc79a7"),
}


def points(results: Results, contender: str) -> list[tuple[float, float, float, float]]:
    """The line, the ratio and its interval, for each workload that has them."""
    return [
        (line, found.median, *(found.interval or (found.median, found.median)))
        for line, row in enumerate(results.values())
        if (found := ratio(row, contender))
    ]


def draw(results: Results, path: Path) -> None:
    figure = Figure(figsize=(9, 1.6 + 0.24 * len(results)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="black", linewidth=1, label=BASELINE)
    for contender, (marker, colour) in STYLES.items():
        if found := points(results, contender):
            lines, medians, least, most = zip(*found, strict=True)
            size, layer = (45, 4) if contender == PRELOADED else (22, 3)
            axes.hlines(lines, least, most, colour, linewidth=1, alpha=0.5)
            axes.scatter(medians, lines, size, colour, marker, label=contender, zorder=layer)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.3g}x")
    axes.set_xlabel("Throughput over glibc's: median and 95% interval. Further right is faster.")
    axes.set_yticks(range(len(results)), list(results))
    axes.set_ylim(len(results) - 0.5, -0.5)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    axes.set_title(TITLE.format_map(machine()))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(path, metadata={"Date": None})


def draw_scaling(results: Results, path: Path) -> None:
    shapes = curves(results)
    figure = Figure(figsize=(8, 0.5 + 2.6 * len(shapes)), layout="constrained")
    figure.suptitle(TITLE.format_map(machine()))
    for number, (shape, rows) in enumerate(shapes.items(), 1):
        axes = figure.add_subplot(len(shapes), 1, number, title=shape)
        for contender, (marker, colour) in ({BASELINE: (".", "black")} | STYLES).items():
            if found := {n: rate for n, row in rows.items() if (rate := median(row, contender))}:
                rates = list(found.values())
                axes.loglog(list(found), rates, marker=marker, color=colour, label=contender)
        axes.set_xticks(list(rows), list(map(str, rows)))
        axes.set_xticks([], minor=True)
        axes.set(xlabel="Threads", ylabel="Operations a second")
        axes.grid(color="#e6e6e6")
        if axes.lines:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.savefig(path, metadata={"Date": None})
