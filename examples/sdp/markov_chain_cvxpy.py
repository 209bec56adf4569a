"""Finds the fastest mixing symmetric Markov chain on a path, with CVXPY, and compares jaunt with SCS.

On n vertices, the optimal modulus of the second largest eigenvalue is cos(pi / n).
"""

import cvxpy as cp
import numpy as np

import jaunt

SIZE = 12

transitions = cp.Variable((SIZE, SIZE), symmetric=True)
modulus = cp.Variable()
deviation = transitions - 1 / SIZE
problem = cp.Problem(
    cp.Minimize(modulus),
    [
        transitions >= 0,
        transitions[np.triu_indices(SIZE, 2)] == 0,
        cp.sum(transitions, axis=1) == 1,
        deviation << modulus * np.eye(SIZE),
        deviation >> -modulus * np.eye(SIZE),
    ],
)
scs_value = problem.solve(solver=cp.SCS, eps=1e-7)
jaunt_value = problem.solve(solver=jaunt.CvxpySolver())
print(f"jaunt {jaunt_value:.6f}, SCS {scs_value:.6f}, exact {np.cos(np.pi / SIZE):.6f}")
assert problem.status == cp.OPTIMAL
assert abs(jaunt_value - scs_value) < 1e-5
assert abs(jaunt_value - np.cos(np.pi / SIZE)) < 1e-5
