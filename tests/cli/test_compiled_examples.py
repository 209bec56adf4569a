import pytest

from harness import ROOT, CliRunner


@pytest.mark.parametrize(
    ("run_file", "true_values"),
    [
        ("c/signal.toml", {"amplitude": 2.5, "period": 7.3, "phase": 1}),
        ("cpp/line.toml", {"intercept": 1, "slope": 0.8, "scatter": 0.3}),
        ("fortran/decay.toml", {"rate": 200, "lifetime": 8, "background": 5, "half_life": 5.545}),
    ],
)
def test_example_recovers_simulation_parameters(
    jaunt: CliRunner, run_file: str, true_values: dict[str, float]
) -> None:
    result = jaunt.run_json(
        "sample", ROOT / "examples" / run_file, "--output", "out.h5", rank_count=2, thread_count=2
    )
    estimates = result["parameters"] + result["derived"]
    assert [estimate["name"] for estimate in estimates] == list(true_values)
    for estimate in estimates:
        true_value = true_values[estimate["name"]]
        assert abs(estimate["mean"] - true_value) < 3 * estimate["sd"] < 1.5 * true_value
