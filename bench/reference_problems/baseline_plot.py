"""Plots the baseline comparison: python -m reference_problems.baseline_plot ROWS.json PLOT.svg"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

MARKERS = "*Po^sD"
COLORS = ["#d55e00", "#e69f00", "#0072b2", "#009e73", "#cc79a7", "#555555"]


def main(input_path: str, output_path: str) -> None:
    rows = json.loads(Path(input_path).read_text())
    problems, samplers = (list(dict.fromkeys(row[key] for row in rows)) for key in ("problem", "sampler"))
    figure = Figure(figsize=(9, 1.7 + 0.35 * len(problems)), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, (cost_key, label) in zip(
        panels, [("seconds", "CPU second"), ("evaluation_count", "evaluation")], strict=True
    ):
        for row in (row for row in rows if row["ess"]):
            style_index = samplers.index(row["sampler"])
            fill = "full" if row["result"] == "passed" else "none"
            point = row["ess"] / row[cost_key], problems.index(row["problem"])
            panel.plot(
                *point, marker=MARKERS[style_index], color=COLORS[style_index], fillstyle=fill, markersize=8
            )
        panel.set(xscale="log", xlabel=f"effective draws per {label}", ylim=(len(problems) - 0.5, -0.5))
        panel.grid(alpha=0.3)
    panels[0].set_yticks(range(len(problems)), problems)
    legend_handles = [
        Line2D([], [], marker=MARKERS[i], color=COLORS[i], linestyle="") for i in range(len(samplers))
    ]
    title = "Hollow: failed or not converged"
    figure.legend(
        legend_handles, samplers, loc="outside upper center", ncols=len(samplers), frameon=False, title=title
    )
    figure.savefig(output_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
