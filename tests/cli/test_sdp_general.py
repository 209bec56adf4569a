"""End-to-end tests of `jaunt sdp` on constraints that do not fix the diagonal."""

import json
from pathlib import Path

import numpy as np
import pytest

from harness import CliRunner, drop_timings

# Maximizes -Y11 - 4 Y22 - s with Y12 = 1 and Y11 - s = 3, for a linear variable s. So Y11 = 3 and Y22 = 1/3.
TWO_BLOCKS = "2\n2\n2 -1\n2 3\n0 1 1 1 -1\n0 1 2 2 -4\n0 2 1 1 -1\n1 1 1 2 1\n2 1 1 1 1\n2 2 1 1 -1\n"
TWO_BLOCKS_OPTIMUM = -13 / 3
UNIT_DIAGONAL = "2\n1\n2\n1 1\n0 1 1 2 1\n1 1 1 1 1\n2 1 2 2 1\n"
SDPLIB_OPTIMA = {
    "arch0": 0.566517,
    "control1": 17.78463,
    "gpp100": -44.9435,
    "qap5": -436,
    "theta2": 32.87917,
    "thetaG11": 400,
    "truss2": -123.3804,
}


@pytest.mark.parametrize(("name", "optimum"), SDPLIB_OPTIMA.items())
def test_sdplib_converges(jaunt: CliRunner, shared_directory: Path, name: str, optimum: float) -> None:
    result = jaunt.run_json("sdp", shared_directory / "graphs" / "sdplib" / f"{name}.dat-s", "--gap", "1e-4")
    assert result["objective"] == pytest.approx(optimum, rel=1e-4)
    assert optimum - 2e-6 * abs(optimum) <= result["upper_bound"] <= optimum + 2e-4 * abs(optimum)
    assert max(result["gap"], result["infeasibility"], result["dual_residual"]) <= 1e-4


@pytest.mark.parametrize("method", ["auto", "low-rank"])
def test_solution_file_has_factor_and_multipliers(jaunt: CliRunner, method: str) -> None:
    problem = jaunt.write_file("problem.dat-s", TWO_BLOCKS)
    for _ in range(2):  # The second run replaces the export of the first.
        result = jaunt.run_json("sdp", problem, "--solution", "y.json", "--method", method, "--gap", "1e-5")
    assert result["objective"] == pytest.approx(TWO_BLOCKS_OPTIMUM, rel=1e-5)
    solution = json.loads((jaunt.directory / "y.json").read_text())
    factor = np.array(solution["factor"])
    assert factor[:2] @ factor[:2].T == pytest.approx(np.array([[3, 1], [1, 1 / 3]]), abs=1e-3)
    assert factor[2] @ factor[2] == pytest.approx(0, abs=1e-3)
    assert solution["multipliers"] == pytest.approx([-4 / 3, -5 / 9], abs=1e-2)
    assert "would overwrite" in jaunt.run("sdp", problem, "--solution", problem, expected_status=2).stderr


def test_solution_needs_a_method_that_keeps_it(jaunt: CliRunner) -> None:
    arguments = ("sdp", jaunt.write_file("problem.dat-s", UNIT_DIAGONAL), "--output", "run.h5")
    assert jaunt.run_json(*arguments)["feasible"]
    assert "--fresh" in jaunt.run(*arguments, "--solution", "y.json", expected_status=2).stderr
    result = jaunt.run_json(*arguments, "--solution", "y.json", "--fresh")
    assert drop_timings(jaunt.run_json(*arguments)) == drop_timings(result)
    jaunt.run(*arguments, "--fresh", "--solution", "y.json", "--method", "entropic", expected_status=2)


@pytest.mark.parametrize(("right_hand_side", "status"), [(-1, "infeasible"), (1, "unbounded")])
def test_problem_without_optimum_is_named(jaunt: CliRunner, right_hand_side: int, status: str) -> None:
    problem = jaunt.write_file("problem.dat-s", f"1\n1\n2\n{right_hand_side}\n0 1 2 2 1\n1 1 1 1 1\n")
    process = jaunt.run(
        "sdp", problem, "--json", "--solution", "y.json", "--output", "run.h5", expected_status=2
    )
    jaunt.run("summary", "run.h5", expected_status=2)
    assert f"is {status}" in process.stderr
    result = json.loads(process.stdout)
    assert (result["converged"], result["status"], result["upper_bound"]) == (False, status, None)
    assert not (jaunt.directory / "y.json").exists()


def test_trace_limit_is_a_constraint(jaunt: CliRunner) -> None:
    problem = jaunt.write_file("problem.dat-s", "1\n1\n2\n1\n0 1 2 2 1\n1 1 1 1 1\n")
    result = jaunt.run_json("sdp", problem, "--trace", "5")
    assert result["trace_limit_reached"]
    assert 4 <= result["upper_bound"] <= 4.001


@pytest.mark.parametrize("method", ["interior-point", "low-rank"])
def test_resume_on_other_layouts_and_with_smaller_gap(jaunt: CliRunner, method: str) -> None:
    arguments = ("sdp", jaunt.write_file("problem.dat-s", TWO_BLOCKS), "--method", method)
    for rank_count in (2, 1):
        stopped = jaunt.run(
            *arguments, "--output", "run.h5", "--max-seconds", "0", rank_count=rank_count, expected_status=75
        )
        assert stopped.stdout.startswith("NOT FINISHED")
    resumed = jaunt.run_json(*arguments, "--output", "run.h5", rank_count=2)
    assert drop_timings(resumed) == drop_timings(jaunt.run_json(*arguments))
    refined = jaunt.run_json(*arguments, "--output", "run.h5", "--gap", "1e-6")
    assert refined["objective"] == pytest.approx(TWO_BLOCKS_OPTIMUM, rel=1e-6)


def write_linear_program(
    jaunt: CliRunner,
    cost: dict[int, float],
    constraints: list[tuple[dict[int, float], float]],
    padding_count: int = 0,
) -> Path:
    """Maximizes cost . x over x >= 0, with `padding_count` further variables that are fixed at 1."""
    size = 1 + max(index for row, _ in constraints for index in row)
    constraints = constraints + [({size + k: 1}, 1) for k in range(padding_count)]
    lines = [
        f"{len(constraints)}\n1\n{-size - padding_count}",
        " ".join(str(value) for _, value in constraints),
    ]
    for k, row in enumerate([cost, *(row for row, _ in constraints)]):
        lines += [f"{k} 1 {index + 1} {index + 1} {value}" for index, value in row.items()]
    return jaunt.write_file("problem.dat-s", "\n".join(lines) + "\n")


LARGE_SOLUTIONS = [
    ({0: -1}, [({0: 1e-11, 1: -1}, 1)], -1e11),
    ({0: 1}, [({0: 1e-10, 1: 1}, 1)], 1e10),
    ({0: -1}, [({0: 1, 1: -1e4}, 0), ({1: 1, 2: -1e5}, 0), ({2: 1}, 1)], -1e9),
]


@pytest.mark.parametrize(("cost", "constraints", "optimum"), LARGE_SOLUTIONS)
@pytest.mark.parametrize(("method", "padding_count"), [("low-rank", 0), ("auto", 1300)])
def test_large_solution_is_not_a_defect(
    jaunt: CliRunner,
    cost: dict[int, float],
    constraints: list[tuple[dict[int, float], float]],
    optimum: float,
    method: str,
    padding_count: int,
) -> None:
    problem = write_linear_program(jaunt, cost, constraints, padding_count)
    assert jaunt.run_json("sdp", problem, "--method", method)["objective"] == pytest.approx(optimum, rel=1e-3)


def test_large_solution_is_not_a_defect_without_the_interior_point_method(jaunt: CliRunner) -> None:
    problem = write_linear_program(jaunt, {0: 1}, [({0: 1e-10, 1: 1}, 1)], padding_count=12_000)
    result = jaunt.run_json("sdp", problem, "--max-iterations", "300", expected_status=(0, 3))
    assert not result["converged"] or result["objective"] == pytest.approx(1e10, rel=1e-3)


def test_iteration_limit_is_not_a_defect(jaunt: CliRunner) -> None:
    problem = write_linear_program(jaunt, {0: -1}, [({0: 1, 1: -1e9}, 0), ({1: 1}, 1)])
    for limit in range(3, 10):
        jaunt.run("sdp", problem, "--max-iterations", str(limit), expected_status=(0, 3))
    assert jaunt.run_json("sdp", problem)["objective"] == pytest.approx(-1e9, rel=1e-3)


def test_infeasibility_is_detected_with_a_trace_limit(jaunt: CliRunner, shared_directory: Path) -> None:
    problem = shared_directory / "graphs" / "sdplib" / "infd1.dat-s"
    assert jaunt.run_json("sdp", problem, "--trace", "100", expected_status=2)["status"] == "infeasible"


@pytest.mark.parametrize("trace", ["19.6", "1e4"])
def test_entropic_method_does_not_accept_a_violated_constraint(
    jaunt: CliRunner, shared_directory: Path, trace: str
) -> None:
    problem = shared_directory / "graphs" / "sdplib" / "control1.dat-s"
    result = jaunt.run_json("sdp", problem, "--method", "entropic", "--trace", trace, expected_status=(0, 3))
    assert result["upper_bound"] >= SDPLIB_OPTIMA["control1"]
    assert not result["converged"] or result["objective"] == pytest.approx(
        SDPLIB_OPTIMA["control1"], rel=1e-2
    )


@pytest.mark.parametrize("method", ["interior-point", "low-rank"])
def test_large_right_hand_side_does_not_hide_other_constraints(jaunt: CliRunner, method: str) -> None:
    problem = write_linear_program(jaunt, {0: 1}, [({0: 1}, 1e6), ({1: 1, 2: 1}, 1)])
    jaunt.run("sdp", problem, "--method", method, "--solution", "y.json")
    factor = np.array(json.loads((jaunt.directory / "y.json").read_text())["factor"])
    assert (factor[1:] ** 2).sum() == pytest.approx(1, abs=2e-3)
    problem = write_linear_program(jaunt, {0: 1}, [({0: 1}, 1e6), ({1: 1, 2: 1}, -1)])
    assert not jaunt.run_json(
        "sdp", problem, "--method", method, "--max-iterations", "2000", expected_status=(2, 3)
    )["converged"]


def test_large_trace_limit_does_not_hide_other_constraints(jaunt: CliRunner) -> None:
    result = jaunt.run_json("sdp", jaunt.write_file("problem.dat-s", TWO_BLOCKS), "--trace", "1e9")
    assert result["objective"] == pytest.approx(TWO_BLOCKS_OPTIMUM, rel=1e-3)


def test_method_is_not_switched_near_the_iteration_limit(jaunt: CliRunner) -> None:
    # The constraint 1' Y 1 = 0 selects the low-rank method, which soon exceeds its work limit.
    size = 40
    lines = [f"{size + 1}\n1\n{size}", "0" + " 1 100 10000 1000000" * (size // 4)]
    lines += [f"0 1 {i} {i + 1} {1 + i % 3}" for i in range(1, size)]
    lines += [f"1 1 {i} {j} 1" for i in range(1, size + 1) for j in range(i, size + 1)]
    lines += [f"{i + 1} 1 {i} {i} 1" for i in range(1, size + 1)]
    arguments = ("sdp", jaunt.write_file("problem.dat-s", "\n".join(lines) + "\n"), "--gap", "1e-6")
    methods = []
    for limit in range(40, 400, 20):
        result = jaunt.run_json(*arguments, "--max-iterations", str(limit), expected_status=(0, 3))
        methods.append(result["method"])
        if result["method"] == "low-rank":
            assert result["converged"] or result["iterations"] == limit
        else:
            assert result["infeasibility"] < 1e-4
    assert (methods[0], methods[-1]) == ("low-rank", "interior-point")


def test_beta_implies_the_entropic_method(jaunt: CliRunner) -> None:
    arguments = ("sdp", jaunt.write_file("problem.dat-s", UNIT_DIAGONAL), "--beta", "10")
    implied, explicit = (
        jaunt.run_json(*arguments, *options, expected_status=(0, 3))
        for options in ((), ("--method", "entropic"))
    )
    assert drop_timings(implied) == drop_timings(explicit)
