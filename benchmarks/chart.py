"""The chart of minmax's speedup on each workload. report.py writes it."""

from pathlib import Path
from statistics import geometric_mean

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from measurements import Measurement, list_speedups

PANEL_TITLES = {
    "numpy": "Speedup over NumPy",
    None: "Speedup over the fastest peer",
}


def draw_speedups(axes: Axes, y: int, speedups: list[float]) -> None:
    mean = geometric_mean(speedups)
    offsets = np.linspace(-0.18, 0.18, len(speedups))
    axes.scatter(speedups, y + offsets, s=14, color="tab:blue", alpha=0.55, linewidth=0)
    axes.vlines(mean, y - 0.22, y + 0.22, color="black")
    axes.text(mean, y - 0.24, f"{mean:.1f}", ha="center", va="bottom", size="small")


def write_chart(path: Path, suites: dict[str, list[Measurement]], caption: str) -> None:
    """Draws one row for each entry of `suites`, whose keys are the labels."""
    figure = Figure(figsize=(9, 1 + 0.42 * len(suites)), layout="constrained")
    panels = figure.subplots(1, len(PANEL_TITLES), sharey=True)
    for axes, (peer, title) in zip(panels, PANEL_TITLES.items(), strict=True):
        for y, measurements in enumerate(suites.values()):
            if speedups := list_speedups(measurements, peer):
                draw_speedups(axes, y, speedups)
        axes.axvline(1, color="gray", linestyle=":")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_title(title, size="medium")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(suites)), list(suites))
    panels[0].set_ylim(len(suites) - 0.5, -0.7)
    figure.supxlabel(f"A dot is a workload; a bar is the geometric mean. {caption}", size="small")
    # Text stays text, and equal results give an identical file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "minmax"}):
        figure.savefig(path, metadata={"Date": None})
