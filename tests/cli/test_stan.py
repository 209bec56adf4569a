"""Stan programs. Only two are compiled, since each takes many seconds."""

import json
import re

import h5py
import numpy as np
import pytest

from harness import ROOT, drop_timings
from stan_models import DATA, EXPECTED_LOG_NORMALIZER, EXPECTED_MEANS, requires_cmdstan, write_stan_model

COMPILE_TIMEOUT = 1200


@pytest.fixture
def stan(jaunt):
    write_stan_model(jaunt)
    return jaunt


# 13 tests at 4.5 standard errors: the false-alarm rate is 1e-4.
@requires_cmdstan
def test_results_have_stan_names_and_exact_values(stan):
    summary = stan.run_json("sample", "run.toml", timeout=COMPILE_TIMEOUT)
    assert [estimate["name"] for estimate in summary["parameters"]] == list(EXPECTED_MEANS)
    for estimate in summary["parameters"]:
        assert abs(estimate["mean"] - EXPECTED_MEANS[estimate["name"]]) < 4.5 * estimate["mean_error"]
    assert summary["log_evidence"] is None
    assert abs(summary["log_normalizer"] - EXPECTED_LOG_NORMALIZER) < 4.5 * summary["log_normalizer_error"]
    assert summary["modes"][0]["mean"] == [estimate["mean"] for estimate in summary["parameters"]]
    assert sum(summary["best_point"][7:10]) == pytest.approx(1)

    derived = {estimate["name"]: estimate for estimate in summary["derived"]}
    assert list(derived) == ["doubled", "noise", "pair.real", "pair.imag"]
    assert derived["noise"]["sd"] == pytest.approx(3, rel=0.05)
    with h5py.File(stan.directory / "run.h5") as file:
        posterior = file["posterior"]
        assert posterior["position"][...].mean(axis=(0, 1)) == pytest.approx(
            np.array(DATA["center"]), abs=0.1
        )
        assert list(posterior["position_dim_1"]) == [1, 2, 3]
        assert posterior["share"][...].sum(axis=2) == pytest.approx(1)
        assert np.array_equal(posterior["doubled"], 2 * posterior["location"][...])
    stan.run("report", "run.h5")


@requires_cmdstan
def test_random_quantities_are_independent_of_layout_and_resume(stan):
    command = ["sample", "run.toml", "--set=ess=1000"]
    expected = stan.run_json(*command, timeout=COMPILE_TIMEOUT)
    command += ["--output=parallel.h5"]
    stopped = stan.run_json(*command, "--set=max_evaluations=200", expected_status=3)
    assert [estimate["name"] for estimate in stopped["parameters"]] == list(EXPECTED_MEANS)
    stan.run(*command, "--fresh", "--set=max_seconds=0.001", expected_status=75)
    assert drop_timings(stan.run_json(*command, rank_count=2, thread_count=2)) == drop_timings(expected)


@requires_cmdstan
def test_resume_rejects_changed_data_but_not_reformatted_data(stan):
    command = ["sample", "run.toml", "--set=ess=500"]
    stan.run(*command, timeout=COMPILE_TIMEOUT)
    stan.write_file("data.json", json.dumps(DATA, indent=2))
    stan.run(*command)
    write_stan_model(stan, limit=40)
    assert "data changed" in stan.run(*command, expected_status=2).stderr


@requires_cmdstan
def test_edited_include_is_compiled_and_error_keeps_stan_message(stan):
    stan.run("sample", "run.toml", "--set=ess=500", timeout=COMPILE_TIMEOUT)
    stan.write_file("twice.stan", "real twice(real x) { return 2 * y; }\n")
    message = stan.run("sample", "run.toml", expected_status=2, rank_count=2).stderr
    assert re.search(r"twice\.stan.*line 1.*not in scope", message, re.DOTALL)


@requires_cmdstan
@pytest.mark.parametrize(
    ("data", "settings", "expected_message"),
    [
        ({"K": 4}, [], "variable name=counts"),
        ({"column": 7}, [], "index 7 out of range"),
        ({"limit": -100}, [], "rejects all 100 initial points.*doubled"),
        ({}, ["--set=start=[1, 2]"], "start point 1 has 2 values, but the parameters have 11"),
        ({}, ["--set=start=[-1, 0, 0, 0, 0, 0, 0, 0.2, 0.3, 0.5, 0]"], "start point 1: .*is -1"),
    ],
)
def test_invalid_input_is_explained(stan, data, settings, expected_message):
    write_stan_model(stan, **data)
    message = stan.run("sample", "run.toml", *settings, expected_status=2, timeout=COMPILE_TIMEOUT).stderr
    assert re.search(expected_message, message)


def test_missing_cmdstan_gives_installation_command(stan):
    environment = {"CMDSTAN": "", "HOME": str(stan.directory)}
    message = stan.run("sample", "run.toml", env=environment, expected_status=2).stderr
    assert "conda install -c conda-forge cmdstan" in message


@requires_cmdstan
def test_manual_example_runs(stan):
    page = (ROOT / "docs" / "stan.md").read_text()
    for language, name in [("stan", "pumps.stan"), ("json", "pumps.json"), ("toml", "pumps.toml")]:
        stan.write_file(name, re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1])
    assert "rate[5]" in stan.run("sample", "pumps.toml", timeout=COMPILE_TIMEOUT).stdout
