"""Posteriors with curved ridges, thin shells, hierarchical funnels or narrow modes."""

import math

import numpy as np

from .problem import (
    LOG_SQRT_TWO_PI,
    Array,
    Problem,
    ReferenceSolution,
    compute_normal_log_density,
    compute_weighted_moments,
    draw_rotation,
    format_c_array,
    make_c_problem,
    make_c_source,
    make_indexed_names,
    make_midpoint_grid,
    make_mixture_reference,
    make_moments,
    normalize_log_masses,
)


def make_rotated_bananas_problem(d: int) -> Problem:
    """The built-in banana model under a random rotation."""
    rotation_matrix, names, pair_count = (
        draw_rotation(d, np.random.default_rng(d)),
        make_indexed_names(d),
        d // 2,
    )
    body = f"""
  double sum = 0;
  for (int i = 0; i < {d}; i += 2) {{
    double a = 0, b = 0;
    for (int j = 0; j < {d}; ++j)
      a += rotation_matrix[i][j] * x[j], b += rotation_matrix[i + 1][j] * x[j];
    sum += square(a) + square((b - a * a) / 0.3);
  }}
  return -sum / 2;"""
    log_z = d * (LOG_SQRT_TWO_PI - math.log(60)) + pair_count * math.log(0.3)
    reference = ReferenceSolution(
        make_moments(
            names,
            np.tile([0, 1], pair_count) @ rotation_matrix,
            np.tile([1, 2.09], pair_count) @ rotation_matrix**2,
        ),
        log_z,
    )
    return make_c_problem(
        reference,
        dict.fromkeys(names, "uniform(-30, 30)"),
        make_c_source(body, format_c_array("rotation_matrix", rotation_matrix)),
    )


def make_centered_hierarchy_problem() -> Problem:
    """A centred hierarchical model with eight groups, whose data do not bound the group-level sd away from
    zero."""
    rng = np.random.default_rng(2)
    errors = rng.uniform(8, 16, 8).round()
    values = (5 + rng.normal(size=8) * np.hypot(errors, 4)).round()
    # Conditional on tau, the posterior is normal.
    tau, log_spacing = make_midpoint_grid(0, 400, 40_000)
    marginal_variances = errors**2 + tau[:, None] ** 2
    mu_variance = 1 / (1 / 25 + (1 / marginal_variances).sum(1))
    mu = mu_variance * (values / marginal_variances).sum(1)
    log_masses = compute_normal_log_density(values, mu[:, None], np.sqrt(marginal_variances)).sum(1)
    log_masses += compute_normal_log_density(mu, 0, 5) + LOG_SQRT_TWO_PI + np.log(mu_variance) / 2
    weights, log_z = normalize_log_masses(
        log_masses + np.log(2 / (5 * math.pi * (1 + (tau / 5) ** 2))) + log_spacing
    )
    moments = {
        "mu": compute_weighted_moments(mu, weights, mu_variance),
        "tau": compute_weighted_moments(tau, weights),
    }
    for j, pooling in enumerate((errors**2 / marginal_variances).T):
        variance = pooling * tau**2 + pooling**2 * mu_variance
        moments[f"effect{j}"] = compute_weighted_moments(
            values[j] + pooling * (mu - values[j]), weights, variance
        )
    body = f"""
  double sum = 0;
  for (int j = 0; j < 8; ++j)
    sum += square((x[2 + j] - x[0]) / x[1]) + square((values[j] - x[2 + j]) / errors[j]);
  return -sum / 2 - 8 * log(x[1]) - {16 * LOG_SQRT_TWO_PI + np.log(errors).sum()};"""
    priors = {"mu": "normal(0, 5)", "tau": "half_cauchy(5)"}
    priors |= dict.fromkeys(make_indexed_names(8, "effect{}"), "uniform(-150, 150)")
    source = make_c_source(body, format_c_array("values", values) + format_c_array("errors", errors))
    return make_c_problem(ReferenceSolution(moments, log_z - 8 * math.log(300)), priors, source)


def make_shells_problem(d: int) -> Problem:
    """Two spherical shells of radius 2 and radial sd 0.05, with weights 0.75 and 0.25."""
    r, log_spacing = make_midpoint_grid(1.5, 2.5)
    log_areas = math.log(2) + d / 2 * math.log(math.pi) - math.lgamma(d / 2) + (d - 1) * np.log(r)
    weights, log_mass = normalize_log_masses(log_areas - 0.5 * ((r - 2) / 0.05) ** 2 + log_spacing)
    body = f"""
  double squared_norm = 0;
  for (int j = 1; j < {d}; ++j) squared_norm += square(x[j]);
  const double radius = sqrt(square(fabs(x[0]) - 3.5) + squared_norm);
  return log(x[0] < 0 ? 0.75 : 0.25) - square((radius - 2) / 0.05) / 2;"""
    names, means = make_indexed_names(d), np.outer([-3.5, 3.5], np.eye(d)[0])
    variances = np.full((2, d), compute_weighted_moments(r**2, weights).mean / d)
    reference = make_mixture_reference(names, [0.75, 0.25], means, variances, log_mass - d * math.log(12))
    return make_c_problem(reference, dict.fromkeys(names, "uniform(-6, 6)"), make_c_source(body))


def make_narrow_mode_problem(d: int, has_small_basin: bool = False) -> Problem:
    """A narrow mode with 90% of the mass, 6 sds from the centre of a mode with sd 1.

    Its density exceeds the wide mode's on about 1% of the prior volume for d = 2, and on 0.1% for d = 4. With
    has_small_basin and d = 4 the fraction is 0.001%, so 1,000 restarts from the prior would miss it.
    """
    names, offset = make_indexed_names(d), 3 / math.sqrt(d)
    sd, half_width = (0.1, 10) if has_small_basin else (d / 20, 7)
    body = f"""
  double narrow = {math.log(0.9) - d * math.log(sd)}, wide = {math.log(0.1)};
  for (int j = 0; j < {d}; ++j) {{
    narrow -= square((x[j] - {offset}) / {sd}) / 2;
    wide -= square(x[j] + {offset}) / 2;
  }}
  return fmax(narrow, wide) + log1p(exp(-fabs(narrow - wide)));"""
    means, log_z = np.outer([offset, -offset], np.ones(d)), d * (LOG_SQRT_TWO_PI - math.log(2 * half_width))
    reference = make_mixture_reference(names, [0.9, 0.1], means, np.array([[sd**2], [1]]), log_z)
    return make_c_problem(
        reference, dict.fromkeys(names, f"uniform(-{half_width}, {half_width})"), make_c_source(body)
    )


def compute_orbit_basis(period: Array, e: Array, phase: Array, times: Array) -> Array:
    """Returns the derivatives of the velocities with respect to amplitude cos(periapsis), amplitude
    sin(periapsis) and the offset."""
    mean_anomaly = math.tau * times / period + phase
    anomaly = mean_anomaly + e * np.sin(mean_anomaly)
    for _ in range(5):
        anomaly -= (anomaly - e * np.sin(anomaly) - mean_anomaly) / (1 - e * np.cos(anomaly))
    distance = 1 - e * np.cos(anomaly)
    cosine_term, sine_term = (
        (np.cos(anomaly) - e) / distance + e,
        -np.sqrt(1 - e**2) * np.sin(anomaly) / distance,
    )
    return np.stack([cosine_term, sine_term, np.ones_like(cosine_term)], axis=-1)


# Quadrature ranges of the period, eccentricity and phase, indexed by has_gap (no data at periapsis).
ORBIT_RANGES = {
    False: [(37.1, 37.5), (0.35, 0.7), (3.15, 3.85)],
    True: [(36.95, 37.55), (0.25, 0.9), (3.05, 3.85)],
}
ORBIT_LIKELIHOOD_BODY = """
  const double e = x[2], cos_factor = cos(x[3]), sin_factor = sin(x[3]) * sqrt(1 - e * e);
  double sum = 0;
  for (int i = 0; i < 40; ++i) {
    const double mean = remainder(2 * M_PI * times[i] / x[0] + x[4], 2 * M_PI);
    double anomaly = mean + copysign(0.85 * e, mean), c, s, step;
    do {
      c = cos(anomaly), s = sin(anomaly);
      anomaly -= step = (anomaly - e * s - mean) / (1 - e * c);
    } while (fabs(step) > 1e-10);
    sum += square(values[i] - x[5] -
                  x[1] * (((c - e) * cos_factor - s * sin_factor) / (1 - e * c) + e * cos_factor));
  }
  return -sum / 2;"""


def make_eccentric_orbit_problem(has_gap: bool = False) -> Problem:
    """One planet of unknown period, fitted to 40 radial velocities. The period's aliases have negligible
    mass.

    With has_gap there are no data at periapsis, and a tail with 0.03% of the mass contributes 10% of the
    amplitude's variance.
    """
    rng, node_count = np.random.default_rng(3), 32 if has_gap else 24
    if has_gap:
        times = np.sort(rng.uniform(-200, 200, 40))
    else:
        times = np.sort(37.3 * (rng.integers(-5, 6, 40) + (np.arange(40) + rng.random(40)) / 40))
    values = compute_orbit_basis(*np.array([37.3, 0.5, 3.5]), times) @ [-7, 9.7, 1.5] + rng.normal(size=40)
    # A grid over period, eccentricity and phase. Conditional on them, the likelihood is normal in the other
    # parameters.
    axes, log_spacings = zip(
        *(make_midpoint_grid(*bounds, node_count) for bounds in ORBIT_RANGES[has_gap]), strict=True
    )
    period, e, phase = (axis.reshape(-1, 1) for axis in np.meshgrid(*axes))
    basis = compute_orbit_basis(period, e, phase, times)
    covariance = np.linalg.inv(basis.transpose(0, 2, 1) @ basis)
    conditional_mean, cholesky_factor = (
        covariance @ (values @ basis)[:, :, None],
        np.linalg.cholesky(covariance),
    )
    quadrature_nodes = 2 * np.indices([2, 2, 2]).reshape(3, 8) - 1  # Two-point Gauss-Hermite rule.
    cosine, sine, offset = (conditional_mean + cholesky_factor @ quadrature_nodes).transpose(1, 0, 2)
    amplitude = np.hypot(cosine, sine)
    log_masses = (
        np.linalg.slogdet(cholesky_factor)[1][:, None]
        - ((values[:, None] - basis @ conditional_mean) ** 2).sum(1) / 2
    )
    log_prior = -np.log(period * math.log(500) * 50 * 0.9 * math.tau**2 * 40 * amplitude)
    log_prior[amplitude > 50] = -np.inf
    weights, log_z = normalize_log_masses(
        log_masses + log_prior + sum(log_spacings) + 3 * LOG_SQRT_TWO_PI - math.log(8)
    )
    angle_prior = f"periodic(0, {math.tau})"
    priors = {"period": "log_uniform(2, 1000)", "amplitude": "uniform(0, 50)", "e": "uniform(0, 0.9)"}
    priors |= {"periapsis": angle_prior, "phase": angle_prior, "offset": "uniform(-20, 20)"}
    points = period, amplitude, e, np.arctan2(sine, cosine), phase, offset
    moments = {
        name: compute_weighted_moments(x, weights, relative_error=0.002)
        for name, x in zip(priors, points, strict=True)
    }
    source = make_c_source(
        ORBIT_LIKELIHOOD_BODY, format_c_array("times", times) + format_c_array("values", values)
    )
    return make_c_problem(ReferenceSolution(moments, log_z, log_z_reference_error=0.001), priors, source)
