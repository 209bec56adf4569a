"""Computes the Lovász number of the Paley graph on 101 vertices, which is sqrt(101).

It is the maximum sum of the entries of a semidefinite Y with unit trace that is zero on the edges.
"""

import numpy as np
from scipy import sparse

import jaunt

SIZE = 101

squares = {i * i % SIZE for i in range(1, SIZE)}
edges = [(i, j) for i in range(SIZE) for j in range(i) if i - j in squares]

zero_edges = [sparse.coo_array(([1.0], ([i], [j])), shape=(SIZE, SIZE)) for i, j in edges]
solution = jaunt.solve_sdp(
    jaunt.Factored(np.ones(SIZE)), [sparse.identity(SIZE), *zero_edges], [1] + [0] * len(edges), gap=1e-5
)
print(solution)

print(f"\nsqrt({SIZE}) = {np.sqrt(SIZE):.6f}")
assert solution.converged
assert np.sqrt(SIZE) <= solution.upper_bound <= np.sqrt(SIZE) * (1 + 2e-5)
