"""The forms of `start` that refer to the parameters by name."""

import math

import numpy as np
import pytest

import jaunt

PRIORS = {"a": "uniform(0, 1)", "b": "uniform(0, 1)"}


def compute_log_likelihood(x):
    """A plateau, and a mode of equal mass that no search finds without a."""
    peak = -(((x[:, 1] - 0.3) / 0.02) ** 2) / 2 - math.log(2e-8 * 0.02 * math.sqrt(math.tau))
    return np.where(abs(x[:, 0] - 0.625) < 1e-8, peak, 0)


def sample_model(start, **settings):
    return jaunt.sample(
        compute_log_likelihood, PRIORS, start=start, vectorize=True, progress=False, **settings
    )


def test_names_result_and_path_lead_to_the_hidden_mode(tmp_path):
    """The false-alarm rate is below 1e-4."""
    first = sample_model({"a": 0.625}, output=tmp_path / "first.h5")
    from_result, from_path = sample_model(first), sample_model(tmp_path / "first.h5")
    for posterior in first, from_result:
        assert posterior.log_evidence == pytest.approx(math.log(2), abs=4.5 * posterior.log_evidence_error)
    assert from_path.log_evidence == from_result.log_evidence


def test_unknown_name_and_nan_are_refused():
    with pytest.raises(jaunt.InputError, match='no parameter "c"'):
        sample_model({"c": 0.5})
    with pytest.raises(jaunt.InputError, match="values of a must be finite"):
        sample_model({"a": math.nan})
