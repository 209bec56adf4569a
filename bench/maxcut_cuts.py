"""Compares the cuts of `jaunt maxcut` on one core with the best known ones.

REFERENCE.csv has the columns Instance and Value, as in data/GSet/reference.csv of microsoft/AOCoptimizer.jl.
Instances without a file INSTANCE.txt in the directory are skipped.
"""

import argparse
import csv
import statistics
from pathlib import Path

import sdp_utils


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="the directory of the graphs")
    parser.add_argument("reference", type=Path, metavar="REFERENCE.csv")
    parser.add_argument("--search-seconds", type=float, default=0)
    options = parser.parse_args()

    print("| graph | cut | best known | deficit | CPU seconds |\n" + "|---" * 5 + "|")
    deficits = []
    for row in csv.DictReader(options.reference.read_text().splitlines()):
        graph = options.directory / f"{row['Instance']}.txt"
        if not graph.exists():
            continue
        run = sdp_utils.run_jaunt("maxcut", graph, "--search-seconds", options.search_seconds)
        deficits.append(1 - run["cut"] / float(row["Value"]))
        cells = [
            graph.stem,
            f"{run['cut']:g}",
            row["Value"],
            f"{deficits[-1]:.2%}",
            f"{run['rounding_seconds']:.2f}",
        ]
        print("| " + " | ".join(cells) + " |", flush=True)
    print(f"\nMean deficit {statistics.mean(deficits):.2%}, maximum {max(deficits):.2%}")


if __name__ == "__main__":
    main()
