"""Python functions as models. Means have a tolerance of 5 standard errors (false-alarm rate 1e-6)."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

import jaunt
from harness import drop_timings

# Each marginal posterior is normal(1, sqrt(1/2)). The prior mean is over 100 standard errors away.
PRIORS = {"a": "normal(0, 1)", "b": "normal(0, 1)"}


def compute_log_likelihood(x):
    u, v = x[..., 0] - 2, x[..., 1] - 2
    return -(u * u + v * v) / 2


def run_sampler(function=compute_log_likelihood, priors=PRIORS, **keywords):
    return jaunt.sample(function, priors, **{"vectorize": True, "progress": False, **keywords})


def assert_means(posterior, expected_means):
    assert posterior.converged
    for estimate, mean in zip(posterior.summary["parameters"], expected_means, strict=True):
        assert abs(estimate["mean"] - mean) < 5 * estimate["mean_error"]


def test_scalar_and_vectorized_functions_give_identical_correct_results():
    scalar, vectorized = run_sampler(vectorize=False), run_sampler()
    assert_means(scalar, [1, 1])
    assert abs(scalar.log_evidence - (-2 - np.log(2))) < 5 * scalar.log_evidence_error
    assert drop_timings(scalar.summary) == drop_timings(vectorized.summary)
    np.testing.assert_array_equal(scalar.draws, vectorized.draws)
    np.testing.assert_array_equal(scalar.log_likelihood, compute_log_likelihood(scalar.draws))
    assert str(scalar).startswith("Converged")


def test_vectors_fixed_values_and_derived_quantities():
    priors = {"v": jaunt.Parameter("normal(0, 1)", size=2, ordered=True), "fixed": 3}
    posterior = run_sampler(priors=priors, derived={"scaled": lambda x: x[:, 0] * x[:, 2]})
    assert posterior.names == ["v[0]", "v[1]"]
    assert posterior["v"].shape == posterior.draws.shape
    assert (posterior["v[0]"] < posterior["v[1]"]).all()
    np.testing.assert_array_equal(posterior["scaled"], 3 * posterior["v[0]"])
    with pytest.raises(KeyError):
        posterior["fixed"]


def test_emcee_log_prob_with_arguments_blobs_and_clustered_initial_points():
    def log_prob(theta, rate, *, center):
        if theta[0] <= 0:
            return -np.inf, "a blob"
        return -rate * theta[0] - (theta[1:] - center) ** 2 / 2, "a blob"

    initial_points = [1, 0] + 1e-4 * np.random.default_rng(0).normal(size=(16, 2))
    assert_means(jaunt.sample(log_prob, start=initial_points, args=(2,), kwargs={"center": 5}), [0.5, 5])


def test_function_may_modify_or_retain_its_argument():
    retained = []

    def retain_argument(x):
        retained.append((x, x.copy()))
        return compute_log_likelihood(x)

    def overwrite_argument(x):
        values = compute_log_likelihood(x)
        x[:] = np.nan
        return values

    np.testing.assert_array_equal(run_sampler(retain_argument).draws, run_sampler(overwrite_argument).draws)
    assert all(np.array_equal(*pair) for pair in retained)


def test_a_gradient_is_used_and_checked():
    assert_means(run_sampler(gradient=lambda x: 2 - x), [1, 1])
    with pytest.raises(jaunt.InputError, match="gradient is incorrect"):
        run_sampler(gradient=lambda x: x - 2)
    with pytest.raises(jaunt.InputError, match="2 real numbers for each point"):
        run_sampler(gradient=lambda x: 2 - x.T, move="mala")


def test_gradients_and_derived_quantities_are_evaluated_in_batches():
    gradient_batch_sizes, derived_batch_sizes = [], []
    posterior = run_sampler(
        gradient=lambda x: gradient_batch_sizes.append(len(x)) or 2 - x,
        derived={"sum": lambda x: derived_batch_sizes.append(len(x)) or x.sum(1), "first": lambda x: x[:, 0]},
        move="hmc",
    )
    assert_means(posterior, [1, 1])
    assert max(gradient_batch_sizes) > 10 and np.mean(derived_batch_sizes) > 10
    assert (posterior["sum"] == posterior.draws.sum(1)).all()
    assert (posterior["first"] == posterior.draws[:, 0]).all()


class ModelError(Exception):
    pass


def raise_below_minus_one(x):
    if (x[:, 0] < -1).any():
        raise ModelError("a < -1")
    return compute_log_likelihood(x)


def test_model_exception_propagates_with_traceback_and_point():
    with pytest.raises(ModelError, match="a < -1") as exception_info:
        run_sampler(raise_below_minus_one)
    assert exception_info.traceback[-1].name == "raise_below_minus_one"
    (note,) = exception_info.value.__notes__
    assert note.startswith("jaunt: the model failed at a = -") and "\n" not in note


def test_on_error_reject_excludes_failing_points():
    posterior = run_sampler(raise_below_minus_one, on_error="reject")
    assert posterior.summary["rejected_errors"] > 0
    assert posterior["a"].min() >= -1


@pytest.mark.parametrize("exception_type", [KeyboardInterrupt, SystemExit])
def test_interrupt_propagates_from_any_evaluation(exception_type):
    call_count, failing_call = 0, None

    def count_and_raise(x):
        nonlocal call_count
        call_count += 1
        if call_count == failing_call:
            raise exception_type
        return compute_log_likelihood(x)

    run_sampler(count_and_raise, ess=100, on_error="reject")
    for failing_call in np.linspace(1, call_count, 12).astype(int):
        call_count = 0
        with pytest.raises(exception_type):
            run_sampler(count_and_raise, ess=100, on_error="reject")
        assert call_count == failing_call


def make_signaling_likelihood(signal_count):
    """Returns a log likelihood that raises SIGINT `signal_count` times in its fifth call."""
    call_indices = iter(range(10**9))

    def signal_and_evaluate(x):
        for _ in range(signal_count if next(call_indices) == 4 else 0):
            signal.raise_signal(signal.SIGINT)
        return compute_log_likelihood(x)

    return signal_and_evaluate


@pytest.fixture
def default_sigint_handler():
    """A shell starts background jobs with SIGINT ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


def test_sigint_writes_checkpoint_and_same_call_resumes(tmp_path: Path, default_sigint_handler, capsys):
    function = make_signaling_likelihood(1)
    with pytest.raises(KeyboardInterrupt) as exception_info:
        run_sampler(function, output=tmp_path / "run.h5")
    assert not exception_info.value.result.finished
    assert not jaunt.load(tmp_path / "run.h5").finished
    resumed, uninterrupted = run_sampler(function, output=tmp_path / "run.h5", progress=True), run_sampler()
    assert "resuming" in capsys.readouterr().err
    assert drop_timings(resumed.summary) == drop_timings(uninterrupted.summary)
    np.testing.assert_array_equal(jaunt.load(tmp_path / "run.h5").draws, uninterrupted.draws)


def test_sigint_after_last_step_raises_interrupted(default_sigint_handler):
    pending_signals = iter([signal.SIGINT])

    def signal_once(x):
        for signal_number in pending_signals:
            signal.raise_signal(signal_number)
        return x[:, 0]

    with pytest.raises(jaunt.Interrupted) as exception_info:
        run_sampler(derived={"signaling": signal_once}, ess=100)
    assert exception_info.value.result.converged


def test_second_sigint_interrupts_immediately_and_interpreter_stays_usable(default_sigint_handler):
    with pytest.raises(KeyboardInterrupt) as exception_info:
        run_sampler(make_signaling_likelihood(2))
    assert not isinstance(exception_info.value, jaunt.Interrupted)
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    assert run_sampler().converged


def test_a_changed_function_does_not_resume(tmp_path: Path):
    run_sampler(output=tmp_path / "run.h5")
    with pytest.raises(jaunt.InputError, match="the model changed"):
        run_sampler(lambda x: 2 * compute_log_likelihood(x), output=tmp_path / "run.h5")


def test_reaching_max_evaluations_returns_unconverged_result(tmp_path: Path):
    posterior = run_sampler(max_evaluations=1e3)
    assert not posterior.converged and "NOT CONVERGED" in str(posterior)
    posterior.report(tmp_path / "page.html")
    assert "NOT CONVERGED" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"function": lambda x: -(x**2), "on_error": "reject"}, ValueError, "one real number for each point"),
        ({"function": lambda x: np.sum(x)}, ValueError, "one real number for each point"),
        ({"function": lambda x: None, "vectorize": False}, ValueError, "returned .None"),
        ({"function": lambda x: x[:, 0] * 1j}, ValueError, "one real number"),
        ({"function": lambda x: x[:, 0] * np.nan}, jaunt.RunError, "NaN at a = "),
        ({"function": lambda x: run_sampler()}, jaunt.InputError, "already running"),
        ({"priors": None}, jaunt.InputError, "priors is required"),
        ({"priors": np.zeros((4, 2))}, TypeError, "pass initial points as `start`"),
        ({"priors": {"a": (0, 1)}}, TypeError, "the prior of 'a'"),
        ({"priors": {"a": "nromal(0, 1)"}}, jaunt.InputError, "normal"),
        ({"start": [[0, 0, 0]]}, jaunt.InputError, "3 values"),
        ({"nwalkers": 32}, TypeError, "nearest is walkers"),
        ({"walkers": 2.5}, TypeError, "invalid value for walkers"),
        ({"ess": 100, "sweeps": 5}, jaunt.InputError, "not both"),
        ({"tempering": {"laddder": "hat"}}, TypeError, "nearest is ladder"),
    ],
)
def test_invalid_input_raises_and_writes_no_file(tmp_path: Path, keywords, error, message):
    with pytest.raises(error, match=message):
        run_sampler(output=tmp_path / "run.h5", **keywords)
    assert os.listdir(tmp_path) == []
