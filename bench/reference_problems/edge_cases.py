"""Edge cases: simple posteriors with extreme scales, boundaries or discontinuities, and problems that must be
reported as not converged."""

import math

import numpy as np

from .problem import (
    LOG_SQRT_TWO_PI,
    Problem,
    ReferenceSolution,
    compute_normal_log_density,
    compute_weighted_moments,
    format_c_array,
    integrate_independent_factors,
    make_builtin_problem,
    make_c_problem,
    make_c_source,
    make_indexed_names,
    make_midpoint_grid,
    make_moments,
    normalize_log_masses,
)


def make_mixed_scales_problem() -> Problem:
    """A correlated normal with standard deviations from 0.001 to 1000, and the same prior for every
    parameter."""
    sds, correlation, names = np.logspace(-3, 3, 7), 0.8, make_indexed_names(7)
    body = f"""
  double sum = 0, previous_z = 0;
  for (int i = 0; i < 7; ++i) {{
    const double z = (x[i] - 500) / sds[i];
    sum += i == 0 ? square(z) : square(z - {correlation} * previous_z) / {1 - correlation**2};
    previous_z = z;
  }}
  return -sum / 2;"""
    log_z = np.log(sds / 2e4).sum() + 7 * LOG_SQRT_TWO_PI + 3 * math.log(1 - correlation**2)
    reference = ReferenceSolution(make_moments(names, np.full(7, 500.0), sds**2), log_z)
    return make_c_problem(
        reference, dict.fromkeys(names, "uniform(-1e4, 1e4)"), make_c_source(body, format_c_array("sds", sds))
    )


def make_julian_dates_problem() -> Problem:
    """Linear regression on Julian dates. The correlation of intercept and slope is within 1e-11 of -1."""
    rng, epoch, noise_sd, prior_sds = np.random.default_rng(1), 2459000.0, 0.1, np.array([1e7, 10])
    days = np.sort(rng.uniform(0, 30, 40)).round(4)
    values = 3 + 0.2 * days + noise_sd * rng.normal(size=40)
    # Solve in the coordinates (value at epoch, slope), which `to_parameters` maps to (intercept, slope).
    to_parameters, design = np.array([[1, -epoch], [0, 1]]), np.column_stack([np.ones(40), days]) / noise_sd
    covariance = np.linalg.inv(design.T @ design + to_parameters.T @ np.diag(prior_sds**-2) @ to_parameters)
    mean = covariance @ design.T @ values / noise_sd
    log_z = compute_normal_log_density(to_parameters @ mean, 0, prior_sds).sum()
    log_z -= np.sum((values / noise_sd - design @ mean) ** 2) / 2
    log_z += 2 * LOG_SQRT_TWO_PI + np.linalg.slogdet(covariance)[1] / 2
    priors = {"intercept": "normal(0, 1e7)", "slope": "normal(0, 10)"}
    body = f"""
  double sum = 0;
  for (int i = 0; i < 40; ++i) sum += square((values[i] - x[0] - x[1] * dates[i]) / {noise_sd});
  return -sum / 2;"""
    reference = ReferenceSolution(
        make_moments(priors, to_parameters @ mean, np.diag(to_parameters @ covariance @ to_parameters.T)),
        log_z,
    )
    return make_c_problem(
        reference,
        priors,
        make_c_source(body, format_c_array("dates", epoch + days) + format_c_array("values", values)),
    )


def make_boundary_mass_problem() -> Problem:
    """Posterior mass concentrated at a lower bound, at an upper bound and at zero."""
    reference = integrate_independent_factors(
        {
            "low": (0, 0.05, lambda x: -1000 * x),
            "high": (0.8, 1, lambda x: -0.5 * ((x - 1.05) / 0.02) ** 2),
            "rate": (0, 1, lambda x: -x - 0.5 * (x / 0.05) ** 2),
        }
    )
    priors = {"low": "uniform(0, 1)", "high": "uniform(0, 1)", "rate": "exponential(1)"}
    body = "  return -1000 * x[0] - square((x[1] - 1.05) / 0.02) / 2 - square(x[2] / 0.05) / 2;"
    return make_c_problem(reference, priors, make_c_source(body))


def make_periodic_boundary_problem() -> Problem:
    """A periodic parameter whose mode wraps around the ends of its range.

    Its moments are those of the period centred on the mode.
    """
    reference = integrate_independent_factors(
        {
            "angle": (0.03 - math.pi, 0.03 + math.pi, lambda x: 50 * np.cos(x - 0.03) - math.log(math.tau)),
            "level": (-3, 5, lambda x: compute_normal_log_density(x, 0, 5) - 0.5 * ((x - 1) / 0.3) ** 2),
        }
    )
    priors = {"angle": f"periodic(0, {math.tau})", "level": "normal(0, 5)"}
    return make_c_problem(
        reference, priors, make_c_source("  return 50 * cos(x[0] - 0.03) - square((x[1] - 1) / 0.3) / 2;")
    )


def make_plateau_problem() -> Problem:
    """A density that is constant on a cube, with Gaussian tails of sd 0.1 outside it."""
    names = make_indexed_names(3)
    factor = (-3, 5, lambda x: -0.5 * (np.maximum(abs(x - 1) - 2, 0) / 0.1) ** 2 - math.log(20))
    body = """
  double sum = 0;
  for (int i = 0; i < 3; ++i) sum += square(fmax(fabs(x[i] - 1) - 2, 0) / 0.1);
  return -sum / 2;"""
    reference = integrate_independent_factors(dict.fromkeys(names, factor))
    return make_c_problem(reference, dict.fromkeys(names, "uniform(-10, 10)"), make_c_source(body))


def make_piecewise_constant_problem() -> Problem:
    """A piecewise constant likelihood, whose gradient is zero almost everywhere."""
    names = make_indexed_names(2)
    factor = (-10, 10, lambda x: -2 * np.floor(abs(x - 2)) - math.log(20))
    source = make_c_source("  return -2 * (floor(fabs(x[0] - 2)) + floor(fabs(x[1] - 2)));")
    return make_c_problem(
        integrate_independent_factors(dict.fromkeys(names, factor)),
        dict.fromkeys(names, "uniform(-10, 10)"),
        source,
    )


def make_small_support_problem() -> Problem:
    """The likelihood's support is a ball that contains 1% of the prior mass."""
    names, center, radius = make_indexed_names(3), [0.3, 0.5, 0.7], (0.03 / (4 * math.pi)) ** (1 / 3)
    r, log_spacing = make_midpoint_grid(0, radius)
    weights, log_z = normalize_log_masses(np.log(4 * math.pi * r**2) - 0.5 * (r / 0.1) ** 2 + log_spacing)
    body = f"""
  const double squared_distance = square(x[0] - 0.3) + square(x[1] - 0.5) + square(x[2] - 0.7);
  return squared_distance < {radius**2} ? -squared_distance / 0.02 : -INFINITY;"""
    reference = ReferenceSolution(
        make_moments(names, center, [compute_weighted_moments(r**2, weights).mean / 3] * 3), log_z
    )
    return make_c_problem(reference, dict.fromkeys(names, "uniform(0, 1)"), make_c_source(body))


FIRST_PARAMETER_ONLY_SOURCE = make_c_source("  return -square((x[0] - 1) / 0.1) / 2;")


def make_unused_parameters_problem() -> Problem:
    """The likelihood ignores two parameters that have proper priors."""
    reference = integrate_independent_factors(
        {
            "used": (-1, 3, lambda x: compute_normal_log_density(x, 0, 3) - 0.5 * ((x - 1) / 0.1) ** 2),
            "boxed": (2, 5, lambda x: 0 * x - math.log(3)),
            "free": (0, 20, lambda x: math.log(2) - 2 * x),
        }
    )
    priors = {"used": "normal(0, 3)", "boxed": "uniform(2, 5)", "free": "exponential(2)"}
    return make_c_problem(reference, priors, FIRST_PARAMETER_ONLY_SOURCE)


def make_ridge_problem() -> Problem:
    """The likelihood constrains only a + b, and the ridge ends at the prior's bounds: a in (0, 7), b = 7 -
    a."""
    sd = 0.01
    # The sum s has weight s times a normal density, and given s each parameter is uniform on (0, s).
    s, log_spacing = make_midpoint_grid(7 - 10 * sd, 7 + 10 * sd)
    weights, log_z = normalize_log_masses(np.log(s / 100) - 0.5 * ((s - 7) / sd) ** 2 + log_spacing)
    reference = ReferenceSolution(
        dict.fromkeys("ab", compute_weighted_moments(s / 2, weights, s**2 / 12)), log_z
    )
    source = make_c_source(f"  return -square((x[0] + x[1] - 7) / {sd}) / 2;")
    return make_c_problem(reference, dict.fromkeys("ab", "uniform(0, 10)"), source)


def make_insufficient_budget_problem() -> Problem:
    return make_builtin_problem("banana-8", None, ["max_evaluations=3000"])


def make_improper_problem() -> Problem:
    """An improper posterior: a tail proportional to 1 / |x| under a flat prior."""
    source = make_c_source("  return -square(x[0]) / 2 - log(hypot(1, x[1]));")
    return make_c_problem(None, {"a": "flat", "b": "flat"}, source, start=[0, 0])


def make_unidentified_problem() -> Problem:
    """The likelihood ignores a parameter that has a flat prior."""
    return make_c_problem(
        None, {"used": "normal(0, 3)", "free": "flat"}, FIRST_PARAMETER_ONLY_SOURCE, start=[1, 0]
    )


def make_flat_ridge_problem() -> Problem:
    """The likelihood constrains only a + b, and both priors are flat."""
    source = make_c_source("  return -square(x[0] + x[1] - 7) / 2;")
    return make_c_problem(None, {"a": "flat", "b": "flat"}, source, start=[3, 4])
