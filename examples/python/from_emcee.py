"""Linear regression, with log_prob and the initial points p0 written as for emcee."""

import numpy as np

import jaunt


def log_prob(theta: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    slope, intercept, noise = theta
    if not (-5 < slope < 5 and -10 < intercept < 10 and 0 < noise < 10):
        return -np.inf
    return -0.5 * np.sum(((y - slope * x - intercept) / noise) ** 2) - len(x) * np.log(noise)


rng = np.random.default_rng(1)
x = np.linspace(0, 10, 50)
y = 2 * x + 1 + rng.normal(0, 0.5, 50)
p0 = [2, 1, 0.5] + 1e-4 * rng.normal(size=(32, 3))

posterior = jaunt.sample(log_prob, start=p0, args=(x, y))

print(posterior)
print(f"slope = {posterior.draws[:, 0].mean():.3f}")
