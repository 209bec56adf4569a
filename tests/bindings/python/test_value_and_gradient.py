"""gradient=True: one function returns the log likelihood and its gradient."""

import numpy as np
import pytest

import jaunt

PRIORS = {"mu": "normal(0, 2)", "theta": jaunt.Parameter("normal(mu, 1)", size=2)}
SETTINGS = {"move": "hmc", "ess": 500}


def compute_value(x):
    return -0.5 * np.sum((x[..., 1:] - 3) ** 2, axis=-1)


def compute_gradient(x):
    return (3 - x) * [0, 1, 1]


@pytest.mark.parametrize("vectorize", [False, True])
def test_draws_equal_those_of_separate_functions(vectorize):
    expected = jaunt.sample(compute_value, PRIORS, gradient=compute_gradient, vectorize=True, **SETTINGS)
    posterior = jaunt.sample(
        lambda x: (compute_value(x), compute_gradient(x)),
        PRIORS,
        gradient=True,
        vectorize=vectorize,
        **SETTINGS,
    )
    assert np.array_equal(posterior.draws, expected.draws)
    assert posterior["mu"].mean() == pytest.approx(2.4, abs=0.2)  # 5 standard errors.


@pytest.mark.parametrize(
    ("function", "expected_message"),
    [
        (compute_value, r"tuple \(value, gradient\)"),
        (lambda x: (compute_value(x), x[:, :2]), "3 real numbers"),
    ],
)
def test_invalid_return_value_is_explained(function, expected_message):
    with pytest.raises(jaunt.InputError, match=expected_message):
        jaunt.sample(function, PRIORS, gradient=True, vectorize=True)
