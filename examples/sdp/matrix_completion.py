"""Recovers a matrix of rank 3 from a fifth of its entries, by minimizing its nuclear norm.

The nuclear norm of X is the minimum of Tr(Y) / 2 over semidefinite Y = [[*, X], [X', *]].
"""

import numpy as np
from scipy import sparse

import jaunt

SIZE, RANK, OBSERVATION_COUNT = 300, 3, 18_000

rng = np.random.default_rng(1)
matrix = rng.normal(size=(SIZE, RANK)) @ rng.normal(size=(RANK, SIZE))
rows, columns = np.divmod(rng.choice(SIZE**2, OBSERVATION_COUNT, replace=False), SIZE)

# Row k is constraint k, flattened. It selects Y[rows[k], SIZE + columns[k]].
constraints = sparse.coo_array(
    (np.ones(OBSERVATION_COUNT), (np.arange(OBSERVATION_COUNT), rows * 2 * SIZE + SIZE + columns)),
    shape=(OBSERVATION_COUNT, (2 * SIZE) ** 2),
)
solution = jaunt.solve_sdp(-sparse.identity(2 * SIZE) / 2, constraints, matrix[rows, columns], gap=1e-5)
print(solution)

completion = solution.factor[:SIZE] @ solution.factor[SIZE:].T
error = np.linalg.norm(completion - matrix) / np.linalg.norm(matrix)
nuclear_norm = np.linalg.norm(matrix, "nuc")
print(f"\nrelative error of the completion: {error:.1e}; nuclear norm of the matrix: {nuclear_norm:.4f}")
assert solution.converged
assert error < 1e-3
assert -nuclear_norm <= solution.upper_bound <= -nuclear_norm * (1 - 2e-5)
