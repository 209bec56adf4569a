"""A sinusoid observed once per night. Aliasing gives its frequency a bimodal posterior."""

import numpy as np

import jaunt

rng = np.random.default_rng(1)
time = np.arange(30) + rng.normal(0, 0.01, 30)
observed = np.sin(2 * np.pi * 0.3 * time + 1) + rng.normal(0, 0.5, 30)


def compute_log_likelihood(points: np.ndarray) -> np.ndarray:
    frequency, phase, amplitude = points.T[:, :, None]
    residuals = (observed - amplitude * np.sin(2 * np.pi * frequency * time + phase)) / 0.5
    return -0.5 * np.sum(residuals**2, axis=1)


priors = {"frequency": "uniform(0, 1)", "phase": "periodic(0, 2 * pi)", "amplitude": "half_normal(2)"}
posterior = jaunt.sample(compute_log_likelihood, priors, vectorize=True)

print(posterior)
print(f"P(frequency < 0.5) = {np.mean(posterior['frequency'] < 0.5):.3f}")
posterior.report("aliases.html")
