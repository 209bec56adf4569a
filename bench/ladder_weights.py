"""Plots a mode's weight against temperature: the power ladder distorts it, and the hat ladder preserves
it."""

import argparse

import matplotlib.pyplot as plt

from reference_problems import catalog, runner

# The narrow mode has the larger weight, 0.8.
PROBLEMS = {"unequal-1": "1 dimension, sd 0.1 and 5", "unequal-10": "10 dimensions, sd 1 and 3"}
TEMPERATURES = [round(1.5**k, 2) for k in range(14)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", default="ladder_weights.png")
    arguments = parser.parse_args()

    figure, panels = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
    for panel, (name, title) in zip(panels, PROBLEMS.items(), strict=True):
        for ladder in "power", "hat":
            # Teleport moves bring each temperature level to its own equilibrium.
            settings = [f"tempering.ladder={ladder}", f"tempering.temperatures={TEMPERATURES}"]
            (run,) = runner.run_problem(
                catalog.make_problem(name), [1], [*settings, "walkers=4000", "sweeps=4"]
            )
            weights = run.summary["ladder"]["heaviest_shares"]
            print(f"{name:<11} {ladder:<6}", " ".join(f"{weight:.3f}" for weight in weights))
            panel.semilogx(TEMPERATURES, weights, "o-", label=ladder)
        panel.axhline(0.8, color="grey", linestyle=":")
        panel.set(title=title, xlabel="temperature", ylim=(-0.03, 1))
    panels[0].set_ylabel("weight of the narrow mode")
    panels[0].legend()
    figure.savefig(arguments.plot, dpi=90)


if __name__ == "__main__":
    main()
