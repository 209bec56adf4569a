import os
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Unpack

from . import _core
from ._core import InputError
from ._keywords import Path, Settings
from ._models import Compiled, Function, Functions, Parameter
from ._results import Posterior, raise_if_signaled
from ._start import Start, make_start_keywords

Priors = Mapping[str, str | float | Parameter]


def sample(
    model: Function | Compiled | Path,
    priors: Priors | None = None,
    *,
    start: Start | None = None,
    vectorize: bool = False,
    args: Sequence[object] = (),
    kwargs: Mapping[str, object] | None = None,
    gradient: Function | bool | None = None,
    derived: Mapping[str, Function] | None = None,
    **settings: Unpack[Settings],
) -> Posterior:
    """Samples a posterior until convergence or max_evaluations. Check `converged` in the result.

    model: a function of x that returns the log likelihood, a `Compiled` model, or the path of a run file.
    priors: by name, in the order of x: a string such as "normal(0, 1)", a `Parameter`, or a fixed number.
        If omitted, `model` returns the log posterior density, as in emcee, and `start` is required.
    start: initial points, one per row; values of some parameters, by name; or a previous result or its path.
    vectorize: if true, the functions take an array with one point per row and return one result per row.
    args, kwargs: passed to the functions after x.
    gradient: returns the gradient of the log likelihood; or True, if `model` returns (value, gradient).
    derived: functions of x, by name, to summarize along with the parameters.
    settings: the run file's keys, `fresh`, `progress`, and `comm` (an mpi4py communicator).

    Under mpirun, every rank makes the same call and receives the complete result.
    """
    keywords: dict[str, object] = dict(settings)
    keywords |= make_start_keywords(start)

    functions = None
    if callable(model):
        functions = Functions(
            model, None if gradient is False else gradient, derived or {}, vectorize, args, kwargs or {}
        )
    elif vectorize or len(args) > 0 or kwargs or gradient or derived:
        raise InputError(
            "vectorize, args, kwargs, gradient and derived require a Python function as model, "
            f"got model = {model!r}"
        )
    elif isinstance(model, Compiled):
        keywords["model"] = model._to_keywords()
    else:
        keywords["run_file"] = os.fspath(model)

    if priors is not None:
        if "run_file" in keywords:
            raise InputError(
                f"priors must be None for a run file, which defines its own; got model = {model!r}"
            )
        keywords["parameters"] = _make_parameter_tables(priors)

    run, signal_number = _core.sample(functions, keywords)
    return raise_if_signaled(Posterior(run), signal_number)


def _make_parameter_tables(priors: Priors) -> list[dict[str, object]]:
    if not isinstance(priors, Mapping):
        raise TypeError(
            'priors must be a dictionary, as in {"a": "normal(0, 1)"}; pass initial points as `start`; '
            f"got type {type(priors).__name__}"
        )
    if not priors:
        raise InputError("priors must have at least one parameter, got {}")
    return [{"name": name, **vars(_to_parameter(name, prior))} for name, prior in priors.items()]


def _to_parameter(name: str, prior: object) -> Parameter:
    if isinstance(prior, Parameter):
        return prior
    if isinstance(prior, str):
        return Parameter(prior)
    if isinstance(prior, Real):
        return Parameter(fixed=float(prior))
    raise TypeError(
        f'the prior of {name!r} must be a string such as "uniform(0, 1)", a Parameter or a number, '
        f"got type {type(prior).__name__}"
    )
