"""The Problem type, and the quadrature routines that compute most reference solutions."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

ROOT = Path(__file__).resolve().parents[2]
SHARED_DIRECTORY = Path(os.environ.get("JAUNT_SHARED", ROOT.parent / "shared")).resolve() / "problems"
LOG_SQRT_TWO_PI = math.log(2 * math.pi) / 2

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Moments:
    mean: float
    sd: float | None
    reference_error: float = 0  # Bound on the absolute error of `mean`.


@dataclass(frozen=True)
class Mode:
    weight: float
    mean: dict[str, float]  # The subset of parameters that identifies this mode.


@dataclass(frozen=True)
class ReferenceSolution:
    moments: dict[str, Moments]  # Indexed by parameter or derived quantity name.
    log_z: float | None
    modes: Sequence[Mode] = ()  # Empty unless the modes are well separated.
    log_z_reference_error: float = 0


@dataclass(frozen=True)
class Problem:
    """`run_file` is a path, or TOML text to write along with `files`. If `reference` is None, the run must
    not converge."""

    reference: ReferenceSolution | None
    run_file: Path | str
    files: dict[str, str] = field(default_factory=dict)
    settings: Sequence[str] = ()


def make_builtin_problem(
    name: str, reference: ReferenceSolution | None, settings: Sequence[str] = ()
) -> Problem:
    return Problem(reference, f'[model]\nbuiltin = "{name}"\n', settings=settings)


def make_c_source(body: str, preamble: str = "") -> str:
    return (
        "#include <math.h>\n\nstatic inline double square(double x) { return x * x; }\n"
        f"{preamble}\ndouble jaunt_log_likelihood(const double *x, const void *context) {{\n{body}\n}}\n"
    )


def format_c_array(name: str, values: ArrayLike) -> str:
    array = np.asarray(values, dtype=float)
    initializer = repr(array.tolist()).replace("[", "{").replace("]", "}")
    return f"static const double {name}{''.join(f'[{n}]' for n in array.shape)} = {initializer};\n"


def make_c_problem(
    reference: ReferenceSolution | None, priors: dict[str, str], source: str, start: Sequence[float] = ()
) -> Problem:
    """Returns a problem with the C model `source`. Flat priors require `start`."""
    run_file_text = '[model]\nsource = "model.c"\n'
    run_file_text += "".join(
        f'\n[[parameter]]\nname = "{name}"\nprior = "{prior}"\n' for name, prior in priors.items()
    )
    files = {"model.c": source}
    if start:
        run_file_text = 'start = "start.csv"\n' + run_file_text
        files["start.csv"] = f"{','.join(priors)}\n{','.join(map(str, start))}\n"
    return Problem(reference, run_file_text, files)


def make_indexed_names(name_count: int, pattern: str = "x{}") -> list[str]:
    return [pattern.format(i) for i in range(name_count)]


def make_moments(names: Iterable[str], means: ArrayLike, variances: ArrayLike) -> dict[str, Moments]:
    rows = zip(names, np.asarray(means).tolist(), np.sqrt(variances).tolist(), strict=True)
    return {name: Moments(mean, sd) for name, mean, sd in rows}


def make_mixture_reference(
    names: Sequence[str], masses: ArrayLike, means: Array, variances: Array, log_z: float
) -> ReferenceSolution:
    """`means` and `variances` have one row per mode."""
    weights = np.asarray(masses) / np.sum(masses)
    mean = weights @ means
    modes = [Mode(w, dict(zip(names, row, strict=True))) for w, row in zip(weights, means, strict=True)]
    return ReferenceSolution(
        make_moments(names, mean, weights @ (variances + (means - mean) ** 2)), log_z, modes
    )


def make_midpoint_grid(low: float, high: float, node_count: int = 200_000) -> tuple[Array, float]:
    """Returns the nodes of the midpoint rule on (low, high), and the log of their spacing."""
    spacing = (high - low) / node_count
    return low + spacing * (np.arange(node_count) + 0.5), math.log(spacing)


def normalize_log_masses(log_masses: Array) -> tuple[Array, float]:
    """Returns weights that sum to 1, and the log of the total mass."""
    max_log_mass = log_masses.max()
    masses = np.exp(log_masses - max_log_mass)
    return masses / masses.sum(), float(max_log_mass + np.log(masses.sum()))


def compute_weighted_moments(
    values: Array, weights: Array, variances: ArrayLike = 0, relative_error: float = 0
) -> Moments:
    """`variances` are the conditional variances at each value. `relative_error` is in standard deviations."""
    mean = float(np.sum(weights * values))
    sd = math.sqrt(np.sum(weights * ((values - mean) ** 2 + variances)))
    return Moments(mean, sd, relative_error * sd)


def integrate_independent_factors(
    factors: dict[str, tuple[float, float, Callable[[Array], Array]]],
) -> ReferenceSolution:
    """`factors` maps each parameter to (low, high, log of its prior times its likelihood factor)."""
    moments, log_z = {}, 0.0
    for name, (low, high, log_density) in factors.items():
        x, log_spacing = make_midpoint_grid(low, high)
        weights, log_total = normalize_log_masses(log_density(x) + log_spacing)
        moments[name] = compute_weighted_moments(x, weights)
        log_z += log_total
    return ReferenceSolution(moments, log_z)


def compute_normal_log_density(x: ArrayLike, mean: ArrayLike, sd: ArrayLike) -> Array:
    return -0.5 * (np.subtract(x, mean) / sd) ** 2 - np.log(sd) - LOG_SQRT_TWO_PI


def draw_rotation(dimension: int, rng: np.random.Generator) -> Array:
    q, r = np.linalg.qr(rng.normal(size=(dimension, dimension)))
    return q * np.sign(np.diag(r))
