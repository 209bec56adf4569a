"""Mixtures of modes with unequal widths, whose weights a power ladder distorts at high temperature."""

import math
from collections.abc import Sequence

import numpy as np

from .problem import (
    Problem,
    format_c_array,
    make_c_problem,
    make_c_source,
    make_indexed_names,
    make_mixture_reference,
)

LIKELIHOOD_BODY = """\
  double terms[MODE_COUNT], max_term = -INFINITY, sum = 0;
  for (int k = 0; k < MODE_COUNT; ++k) {
    terms[k] = constants[k];
    for (int r = 0; r < DIMENSION; ++r) {
      const double z = (x[r] - locations[k]) / scales[k], t = -SKEW * z * 0.7071067811865476;
      terms[k] += -z * z / 2 + (t == 0 ? 0 : t < 25 ? log(erfc(t)) : -t * t - log(1.772453851 * t));
    }
    max_term = fmax(max_term, terms[k]);
  }
  for (int k = 0; k < MODE_COUNT; ++k) sum += exp(terms[k] - max_term);
  return max_term + log(sum);"""


def make_diagonal_mixture_problem(
    d: int, weights: Sequence[float], locations: Sequence[float], scales: Sequence[float], skew: float = 0
) -> Problem:
    """Skew-normal modes with i.i.d. coordinates, under a uniform prior on (-100, 100)."""
    constants = np.log(weights) - d * np.log(np.multiply(scales, math.sqrt(math.tau)))
    preamble = f"#define MODE_COUNT {len(weights)}\n#define DIMENSION {d}\n#define SKEW {skew}\n"
    preamble += (
        format_c_array("constants", constants)
        + format_c_array("locations", locations)
        + format_c_array("scales", scales)
    )
    shift, names = skew / math.hypot(1, skew) * math.sqrt(2 / math.pi), make_indexed_names(d)
    means = np.outer(np.add(locations, np.multiply(shift, scales)), np.ones(d))
    variances = np.outer(np.square(scales) * (1 - shift**2), np.ones(d))
    reference = make_mixture_reference(names, weights, means, variances, -d * math.log(200))
    return make_c_problem(
        reference, dict.fromkeys(names, "uniform(-100, 100)"), make_c_source(LIKELIHOOD_BODY, preamble)
    )


def make_unequal_problem(d: int) -> Problem:
    if d == 1:
        return make_diagonal_mixture_problem(1, [0.8, 0.2], [-40, 40], [0.1, 5])
    return make_diagonal_mixture_problem(d, [0.8, 0.2], [10, -10], [1, 3])


def make_unequal_skewed_problem(d: int) -> Problem:
    return make_diagonal_mixture_problem(d, [0.25] * 4, [-15, 15, 45, -45], [1, 1, 3, 3], skew=2)
