"""Default settings reproduce the reference solutions. A correct sampler's estimate deviates by 4 standard
errors with probability about 1e-4, so the false-alarm rate of this file is about 2% per seed."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from harness import ROOT, CliRunner, Json

sys.path.append(str(ROOT / "bench"))
from reference_problems import catalog, runner  # noqa: E402
from reference_problems.generator import GeneratedMixture  # noqa: E402
from reference_problems.problem import Problem  # noqa: E402
from reference_problems.scoring import Tolerances, score_summary  # noqa: E402

DEFAULT_TOLERANCES = Tolerances.from_ess(runner.DEFAULT_ESS)


def sample_problem(jaunt: CliRunner, problem: Problem, rank_count: int = 1) -> Json:
    arguments = [
        runner.write_run_file(problem, jaunt.directory),
        "--output",
        "run.h5",
        "--fresh",
        *runner.make_set_options(problem.settings),
    ]
    return jaunt.run_json(
        "sample", *arguments, expected_status=0 if problem.reference else 3, rank_count=rank_count
    )


def assert_problem_passes(jaunt: CliRunner, name: str, rank_count: int = 1) -> None:
    problem = catalog.make_problem(name)
    result = score_summary(problem.reference, sample_problem(jaunt, problem, rank_count), DEFAULT_TOLERANCES)
    assert result.outcome == "passed", "; ".join(map(str, result.violations))


@pytest.mark.parametrize(
    "name", catalog.expand_groups(["built-in", "edge-cases", "shells-2", "needle-2", "centred-hierarchy"])
)
def test_default_settings_match_reference(jaunt: CliRunner, name: str) -> None:
    assert_problem_passes(jaunt, name)


@pytest.mark.usefixtures("shared_directory")
@pytest.mark.parametrize("name", ["k2-24", "eight-schools", "galaxies"])
def test_published_data_match_reference(jaunt: CliRunner, name: str) -> None:
    assert_problem_passes(jaunt, name)


@pytest.mark.parametrize("name", ["mixture-10", "rotated-bananas-4", "generated-3"])
def test_two_ranks_match_reference(jaunt: CliRunner, name: str) -> None:
    assert_problem_passes(jaunt, name, rank_count=2)


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("rotated-bananas-8", 3),
        ("rotated-bananas-8", 7),
        ("generated-114", 114),
        ("generated-131", 131),
        ("shells-5", 105),
        ("shells-5", 158),
    ],
)
def test_proposal_covers_tails_and_separates_modes(jaunt: CliRunner, name: str, seed: int) -> None:
    problem = catalog.make_problem(name)
    result = score_summary(
        problem.reference,
        sample_problem(jaunt, replace(problem, settings=[f"seed={seed}"])),
        DEFAULT_TOLERANCES,
    )
    assert result.outcome == "passed", "; ".join(map(str, result.violations))


@pytest.mark.parametrize("seed", [119, 168])
def test_mode_search_on_shells_needs_few_restarts(jaunt: CliRunner, seed: int) -> None:
    problem = catalog.make_problem("shells-5")
    summary = sample_problem(jaunt, replace(problem, settings=[f"seed={seed}"]))
    assert score_summary(problem.reference, summary, DEFAULT_TOLERANCES).outcome == "passed"
    assert summary["hunts"] < 2000


@pytest.mark.parametrize("name", ["generated-122", "generated-269"])
def test_proposal_fits_rotated_curved_skewed_modes_above_30_dimensions(jaunt: CliRunner, name: str) -> None:
    problem = catalog.make_problem(name)
    summary = sample_problem(jaunt, problem, rank_count=2)
    assert score_summary(problem.reference, summary, DEFAULT_TOLERANCES).outcome == "passed"
    assert summary["evaluations"] - summary["warm_up_evaluations"] < 3 * summary["min_ess"]


EXPECTED_DIAGNOSES = {
    "starved": "The budget of 3000 evaluations was exhausted during warm-up",
    "improper": "improper",
    "unidentified": "improper",
    "flat-ridge": "improper",
}


@pytest.mark.parametrize("name", catalog.GROUPS["expected-failures"])
def test_expected_failures_get_their_diagnosis(jaunt: CliRunner, name: str) -> None:
    problem = catalog.make_problem(name)
    summary = sample_problem(jaunt, replace(problem, settings=["max_evaluations=300000", *problem.settings]))
    assert not summary["converged"]
    (diagnosis,) = summary["problems"]
    assert EXPECTED_DIAGNOSES[name] in diagnosis


@pytest.mark.parametrize("seed", [1, 5, 8, 14])
def test_narrow_curved_mode_beside_a_wide_one_is_found(jaunt: CliRunner, seed: int) -> None:
    """Most restarts in the narrow mode's basin reach it along a long, curved ridge."""
    problem = catalog.make_problem("generated-5020")
    summary = sample_problem(jaunt, replace(problem, settings=[f"seed={seed}"]))
    assert score_summary(problem.reference, summary, DEFAULT_TOLERANCES).outcome == "passed"


def test_thin_curved_tail_contributes_its_variance(jaunt: CliRunner) -> None:
    """One run's sd has an error of 2%, so the false-alarm rate is 1e-3. Without the tail, it is 5% low."""
    problem = catalog.make_problem("gapped-orbit")
    summaries = [sample_problem(jaunt, replace(problem, settings=[f"seed={seed}"])) for seed in range(3, 9)]
    mean_sd = np.mean([summary["parameters"][1]["sd"] for summary in summaries])
    assert mean_sd == pytest.approx(problem.reference.moments["amplitude"].sd, rel=0.027)


def test_scorer_detects_injected_faults(jaunt: CliRunner) -> None:
    problem = catalog.make_problem("mixture-4")
    correct_summary = sample_problem(jaunt, problem)
    first_parameter, *other_parameters = correct_summary["parameters"]
    faults = {
        "mean": {
            "parameters": [
                first_parameter | {"mean": first_parameter["mean"] + 8 * first_parameter["mean_error"]},
                *other_parameters,
            ]
        },
        "sd": {"parameters": [first_parameter | {"sd": 1.15 * first_parameter["sd"]}, *other_parameters]},
        "weight": {"modes": correct_summary["modes"][:-1]},
        "log Z": {"log_evidence": correct_summary["log_evidence"] + 0.1},
    }
    assert score_summary(problem.reference, correct_summary, DEFAULT_TOLERANCES).outcome == "passed"
    for kind, fault in faults.items():
        result = score_summary(problem.reference, correct_summary | fault, DEFAULT_TOLERANCES)
        assert (result.outcome, [error.kind for error in result.violations]) == ("failed", [kind])


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_generated_moments_match_draws_and_density(seed: int) -> None:
    """Each statistical tolerance is at least 5 standard errors."""
    generated, draw_count = GeneratedMixture(seed), 4000
    draws, sds = generated.draw_samples(draw_count, np.random.default_rng(1)), np.sqrt(generated.variances)
    assert np.all((generated.low < draws) & (draws < generated.high))
    standardized = (draws - generated.means) / sds
    for values in standardized, standardized**2 - 1:
        assert np.all(abs(values.mean(0)) < 6 * values.std(0) / np.sqrt(draw_count))
    # Stein's identity checks the compiled density against the draws: E[(x - mean) gradient] = -1.
    evaluate_model = generated.compile_model()
    products = (draws[:, 0] - generated.means[0]) * [evaluate_model(x)[2] for x in draws[:, 0]]
    assert np.all(abs(products.mean(0) + 1) < 5 * products.std(0) / np.sqrt(draw_count))
    x, step = draws[0, 0], 1e-6 * sds[0]
    assert evaluate_model(x + step)[0] - evaluate_model(x - step)[0] == pytest.approx(
        2 * evaluate_model(x)[2] @ step, rel=1e-4
    )
