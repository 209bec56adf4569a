"""End-to-end tests of `jaunt qubo`."""

import itertools

import h5py
import numpy as np
import pytest

from harness import CliRunner, drop_timings


def test_matrix_and_coordinate_list_give_the_minimum(jaunt: CliRunner) -> None:
    matrix = np.random.default_rng(2).integers(-9, 10, size=(10, 10))
    points = np.array(list(itertools.product((0, 1), repeat=10)))
    minimum = np.einsum("ki,ij,kj->k", points, matrix, points).min()
    np.savetxt(jaunt.directory / "q.csv", matrix, delimiter=",")
    result = jaunt.run_json("qubo", "q.csv", "--solution", "x.txt", "--output", "run.h5")
    x = np.loadtxt(jaunt.directory / "x.txt", dtype=int)[:, 1]
    assert result["lower_bound"] <= result["objective"] == x @ matrix @ x == minimum
    with h5py.File(jaunt.directory / "run.h5") as file:
        np.testing.assert_array_equal(file["x"], x)
    assert "lower bound" in jaunt.run("summary", "run.h5").stdout
    assert "lower bound" in jaunt.run("report", "run.h5").stdout

    jaunt.write_file("q.txt", "".join(f"{i} {j} {value}\n" for (i, j), value in np.ndenumerate(matrix)))
    assert drop_timings(jaunt.run_json("qubo", "q.txt", rank_count=2)) == drop_timings(result)


def test_independent_set_of_an_odd_cycle(jaunt: CliRunner) -> None:
    """Each chosen vertex gains 1, and each edge between chosen vertices costs 2."""
    jaunt.write_file("q.txt", "".join(f"v{i} v{i} -1\nv{i} v{(i + 1) % 101} 2\n" for i in range(101)))
    result = jaunt.run_json("qubo", "q.txt")
    assert result["objective"] == -50
    # At an angle t to the reference vector, a vertex contributes sin(t / 2)^2 - sin(t)^2 >= -9 / 16.
    assert result["lower_bound"] == pytest.approx(-101 * 9 / 16, rel=1.1e-3)


def test_ambiguous_file_is_rejected_on_all_ranks(jaunt: CliRunner) -> None:
    jaunt.write_file("q.txt", "0 0 -1\n0 1 2\n1 1 -3\n")
    assert "--format" in jaunt.run("qubo", "q.txt", rank_count=2, expected_status=2).stderr
    assert jaunt.run_json("qubo", "q.txt", "--format", "coordinates")["objective"] == -3
