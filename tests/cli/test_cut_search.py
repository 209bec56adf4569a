"""--search-seconds and --search-sweeps, and the row order of a large mesh."""

from pathlib import Path

import numpy as np

from harness import CliRunner, drop_timings


def write_spin_glass(jaunt: CliRunner, side_length: int) -> Path:
    """Writes a square torus with weights of 1 and -1."""
    sites = np.arange(side_length**2).reshape(side_length, side_length)
    targets = np.concatenate([np.roll(sites, 1, axis).ravel() for axis in (0, 1)])
    weights = np.random.default_rng(3).choice([-1, 1], len(targets))
    edges = zip(np.tile(sites.ravel(), 2).tolist(), targets.tolist(), weights.tolist(), strict=True)
    return jaunt.write_file(
        "torus.txt", "source target weight\n" + "".join(f"{u} {v} {w}\n" for u, v, w in edges)
    )


def test_reported_sweeps_reproduce_a_timed_search_on_another_layout(jaunt: CliRunner) -> None:
    graph = write_spin_glass(jaunt, 40)
    timed = jaunt.run_json("maxcut", graph, "--search-seconds", "0.3", "--cut", "timed.txt")
    assert timed["search_sweeps"] > 0
    arguments = ("--search-sweeps", str(timed["search_sweeps"]), "--cut", "counted.txt")
    counted = jaunt.run_json("maxcut", graph, *arguments, rank_count=2, thread_count=2)
    assert drop_timings(counted) == drop_timings(timed)
    assert (jaunt.directory / "counted.txt").read_text() == (jaunt.directory / "timed.txt").read_text()


def test_finished_search_is_extended_on_another_layout(jaunt: CliRunner) -> None:
    arguments = ("maxcut", write_spin_glass(jaunt, 40), "--search-sweeps")
    expected = jaunt.run_json(*arguments, "9000", "--cut", "expected.txt")
    for sweep_count, rank_count in (("0", 1), ("2500", 3), ("9000", 2)):
        result = jaunt.run_json(
            *arguments, sweep_count, "--output", "run.h5", "--cut", "cut.txt", rank_count=rank_count
        )
    assert drop_timings(result) == drop_timings(expected)
    assert (jaunt.directory / "cut.txt").read_text() == (jaunt.directory / "expected.txt").read_text()


def test_bisected_mesh_resumes_on_another_layout(jaunt: CliRunner) -> None:
    arguments = ("maxcut", write_spin_glass(jaunt, 182), "--gap", "0.01")
    jaunt.run(*arguments, "--output", "run.h5", "--max-seconds", "0", rank_count=3, expected_status=75)
    resumed = jaunt.run_json(*arguments, "--output", "run.h5", rank_count=2)
    assert drop_timings(resumed) == drop_timings(jaunt.run_json(*arguments))
