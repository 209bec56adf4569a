"""Reference solutions of the built-in models. Each function in PROBLEM_FAMILIES takes the dimension."""

import math

import numpy as np

from .problem import (
    Array,
    Mode,
    ReferenceSolution,
    compute_weighted_moments,
    make_indexed_names,
    make_midpoint_grid,
    make_mixture_reference,
    make_moments,
    normalize_log_masses,
)


def make_element_names(dimension: int) -> list[str]:
    return make_indexed_names(dimension, "x[{}]")


def compute_gauss_reference(d: int) -> ReferenceSolution:
    return ReferenceSolution(
        make_moments(make_element_names(d), np.zeros(d), np.logspace(-4, 0, d)), -d * math.log(20)
    )


def compute_banana_reference(d: int) -> ReferenceSolution:
    return ReferenceSolution(
        make_moments(make_element_names(d), [0, 1] * (d // 2), [1, 2.09] * (d // 2)), -d * math.log(60)
    )


def compute_funnel_reference(d: int) -> ReferenceSolution:
    variances = [1.5**2] + [math.exp(1.5**2 / 2)] * (d - 1)
    return ReferenceSolution(
        make_moments(make_element_names(d), np.zeros(d), variances), -math.log(20) - (d - 1) * math.log(160)
    )


def make_mixture_centers(pattern: Array, pattern_scale: float, diagonal_scale: float) -> Array:
    ones = np.ones_like(pattern)
    return np.array(
        [diagonal_scale * ones, -diagonal_scale * ones, pattern_scale * pattern, -pattern_scale * pattern]
    )


def compute_mixture_reference(d: int) -> ReferenceSolution:
    means, sds = make_mixture_centers((-1.0) ** np.arange(d), 5, 5), np.array([[0.3], [0.4], [0.5], [0.6]])
    return make_mixture_reference(
        make_element_names(d), [0.4, 0.3, 0.2, 0.1], means, sds**2, -d * math.log(20)
    )


def compute_skew_reference(d: int) -> ReferenceSolution:
    shift, scales = math.sqrt(100 / 101 * 2 / math.pi), np.array([[1.0], [1.0], [2.0], [2.0]])
    means = make_mixture_centers(np.where(np.arange(d) < d // 2, -1.0, 1.0), 10, 20) + shift * scales
    return make_mixture_reference(
        make_element_names(d), [1, 1, 1, 1], means, scales**2 * (1 - shift**2), -d * math.log(60)
    )


def compute_eggbox_reference() -> ReferenceSolution:
    axis, _ = make_midpoint_grid(0, 10 * math.pi, 1000)
    x, y = np.meshgrid(axis, axis)
    weights, log_total = normalize_log_masses((2 + np.cos(x / 2) * np.cos(y / 2)) ** 5)
    mass_fractions = [0.5, 1, 1, 1, 1, 0.5]  # The prior's bounds truncate the outer modes by half.
    mode_indices = [(i, j) for i in range(6) for j in range(6) if (i + j) % 2 == 0]
    modes = [
        Mode(mass_fractions[i] * mass_fractions[j] / 12.5, {"x[0]": math.tau * i, "x[1]": math.tau * j})
        for i, j in mode_indices
    ]
    moments = {"x[0]": compute_weighted_moments(x, weights), "x[1]": compute_weighted_moments(y, weights)}
    return ReferenceSolution(moments, log_total - math.log(x.size), modes)


def compute_muller_brown_reference() -> ReferenceSolution:
    axis, log_spacing = make_midpoint_grid(-4, 4, 400)
    x, y = np.meshgrid(axis, axis)
    potential_terms = [
        (-200, -1, 0, -10, 1, 0),
        (-100, -1, 0, -10, 0, 0.5),
        (-170, -6.5, 11, -6.5, -0.5, 1.5),
        (15, 0.7, 0.6, 0.7, -1, 1),
    ]
    potential = sum(
        amplitude * np.exp(a * (x - u) ** 2 + b * (x - u) * (y - v) + c * (y - v) ** 2)
        for amplitude, a, b, c, u, v in potential_terms
    )
    weights, log_z = normalize_log_masses(2 * log_spacing - potential / 20)
    return ReferenceSolution(
        {"x": compute_weighted_moments(x, weights), "y": compute_weighted_moments(y, weights)}, log_z
    )


PROBLEM_FAMILIES = {
    "gauss": compute_gauss_reference,
    "banana": compute_banana_reference,
    "funnel": compute_funnel_reference,
    "mixture": compute_mixture_reference,
    "skew": compute_skew_reference,
}
