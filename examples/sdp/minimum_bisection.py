"""Splits the 10-dimensional hypercube into equal halves, and proves that no split cuts fewer than 512 edges.

The relaxation minimizes Tr(L Y) / 4 for the Laplacian L, with a unit diagonal and 1' Y 1 = 0.
"""

import numpy as np
from scipy import sparse

import jaunt

DIMENSION = 10
SIZE = 2**DIMENSION

sources = np.repeat(np.arange(SIZE), DIMENSION)
targets = sources ^ np.tile(2 ** np.arange(DIMENSION), SIZE)
laplacian = DIMENSION * sparse.identity(SIZE) - sparse.coo_array((np.ones(len(sources)), (sources, targets)))

unit_diagonal = [sparse.coo_array(([1.0], ([i], [i])), shape=(SIZE, SIZE)) for i in range(SIZE)]
balance = jaunt.Factored(np.ones(SIZE))  # The dense matrix 1 1', stored as one vector.
solution = jaunt.solve_sdp(-laplacian / 4, [*unit_diagonal, balance], [1] * SIZE + [0], gap=1e-4)
print(solution)

# Each random projection of the factor is split at its median.
projections = solution.factor @ np.random.default_rng(1).normal(size=(solution.factor.shape[1], 100))
sides = projections > np.median(projections, axis=0)
cut = (sides[sources] != sides[targets]).sum(axis=0).min() // 2
lower_bound = -solution.upper_bound
print(f"\nevery bisection cuts at least {lower_bound:.2f} edges; the best rounded one cuts {cut}")
assert solution.converged
assert 512 * (1 - 1e-4) <= lower_bound <= 512 <= cut
