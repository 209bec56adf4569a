"""Seeded problems with exact solutions: mixtures of rotated, curved, skewed and heavy-tailed modes under a
uniform prior."""

import ctypes
import math
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .problem import (
    LOG_SQRT_TWO_PI,
    Array,
    Problem,
    ReferenceSolution,
    draw_rotation,
    format_c_array,
    make_c_problem,
    make_indexed_names,
    make_mixture_reference,
)

MIN_SEPARATION = 5  # Minimum distance between two modes, in units of the sum of their largest sds.
MIN_MARGIN = 16  # Minimum distance from a mode to the prior's bounds, in that mode's sds.


class GeneratedMixture:
    """A random mixture. The arrays have one row per mode; generated.c defines them."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng([seed, 0x6A61756E74])

        def draw_log_uniform(low: float, high: float, size: tuple[int, ...] = ()) -> Array:
            return np.exp(rng.uniform(math.log(low), math.log(high), size))

        def draw_optional_magnitude(limit: float) -> float:
            return limit * rng.uniform(0.3, 1) * (rng.random() < 0.5)

        d = self.dimension = int(draw_log_uniform(2, 51))
        mode_count = self.mode_count = int(draw_log_uniform(1, 31))
        shape = (mode_count, d)
        self.weights = rng.dirichlet(np.full(mode_count, 2.0))
        self.skew = draw_optional_magnitude(0.8) * rng.uniform(-1, 1, shape)
        self.tail = np.exp(draw_optional_magnitude(0.35) * rng.uniform(-1, 0.7, shape))
        self.curvature = (
            draw_optional_magnitude(1) * rng.uniform(-1, 1, shape) * (rng.random(shape) < min(1, 8 / d))
        )
        self.curvature[:, ::2] = 0
        is_conditioning = np.roll(self.curvature, -1, axis=1) != 0
        self.skew[is_conditioning], self.tail[is_conditioning] = 0, 1  # Keeps y uncorrelated.
        is_rotated = rng.random() < 0.7
        widths = draw_log_uniform(1 / rng.uniform(1, 4), 1, (mode_count, 1))
        widths = widths * draw_log_uniform(1 / float(draw_log_uniform(1, 20)), 1, shape)
        from_mode = np.array([(draw_rotation(d, rng) if is_rotated else np.eye(d)) * row for row in widths])

        u, quadrature_weights = np.polynomial.hermite_e.hermegauss(120)
        y = self._transform_normal(u[:, None, None])
        y_mean = np.average(y, 0, quadrature_weights)
        y_variance = np.average((y - y_mean) ** 2, 0, quadrature_weights) + 2 * self.curvature**2
        means = draw_separated_centers(MIN_SEPARATION * (widths * np.sqrt(y_variance)).max(1), d, rng)
        variances = np.einsum("kij,kj->ki", from_mode**2, y_variance)

        self.scale = draw_log_uniform(1e-2, 1e2, (d,))
        half_widths = MIN_MARGIN * np.sqrt(variances) * rng.uniform(1, 2)
        self.low, self.high = (
            self.scale * (means - half_widths).min(0),
            self.scale * (means + half_widths).max(0),
        )
        self.from_mode = self.scale[:, None] * from_mode
        self.means, self.variances = self.scale * means, self.scale**2 * variances
        self.center = self.means - np.einsum("kij,kj->ki", self.from_mode, y_mean)
        features = {
            "skewed": self.skew.any(),
            "tailed": (self.tail != 1).any(),
            "curved": self.curvature.any(),
        }
        self.features = [name for name, present in (features | {"rotated": is_rotated}).items() if present]

    def _transform_normal(self, u: Array) -> Array:
        return np.sinh((np.arcsinh(u) + self.skew) / self.tail)

    def draw_samples(self, draw_count: int, rng: np.random.Generator) -> Array:
        """Returns `draw_count` exact draws from each mode."""
        y = self._transform_normal(rng.normal(size=(draw_count, *self.skew.shape)))
        y += self.curvature * (np.roll(y, 1, axis=2) ** 2 - 1)
        return self.center + np.einsum("kij,nkj->nki", self.from_mode, y)

    def compute_reference(self) -> ReferenceSolution:
        log_z = -np.log(self.high - self.low).sum()
        return make_mixture_reference(
            make_indexed_names(self.dimension), self.weights, self.means, self.variances, log_z
        )

    def generate_source(self) -> str:
        log_constant = np.log(self.weights) + np.log(self.tail).sum(1) - np.linalg.slogdet(self.from_mode)[1]
        arrays = {
            "center": self.center,
            "to_mode": np.linalg.inv(self.from_mode),
            "curvature": self.curvature,
            "skew": self.skew,
            "tail": self.tail,
            "log_constant": log_constant - self.dimension * LOG_SQRT_TWO_PI,
            "inverse_squared_scale": self.scale**-2,
        }
        preamble = f"enum {{ D = {self.dimension}, K = {self.mode_count} }};\n"
        preamble += "".join(format_c_array(name, values) for name, values in arrays.items())
        return preamble + Path(__file__).with_name("generated.c").read_text()

    def make_problem(self) -> Problem:
        priors = [f"uniform({low}, {high})" for low, high in zip(self.low, self.high, strict=True)]
        return make_c_problem(
            self.compute_reference(),
            dict(zip(make_indexed_names(self.dimension), priors, strict=True)),
            self.generate_source(),
        )

    def compile_model(self) -> Callable[[Array], tuple[float, Array, Array]]:
        """Returns a function of x that returns (log likelihood, log density of each mode, gradient)."""
        with tempfile.TemporaryDirectory() as directory:
            path = f"{directory}/model.so"
            command = ["cc", "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", path, "-lm"]
            subprocess.run(command, input=self.generate_source(), text=True, check=True)
            function = ctypes.CDLL(path).compute_value_and_gradient
        function.restype, function.argtypes = ctypes.c_double, [np.ctypeslib.ndpointer(float)] * 3

        def evaluate_model(x: Array) -> tuple[float, Array, Array]:
            mode_log_densities, gradient = np.empty(self.mode_count), np.empty(self.dimension)
            return (
                function(np.ascontiguousarray(x), mode_log_densities, gradient),
                mode_log_densities,
                gradient,
            )

        return evaluate_model


def draw_separated_centers(radii: Array, dimension: int, rng: np.random.Generator) -> Array:
    """Returns the centres of disjoint balls, by rejection sampling in a cube that grows after each
    rejection."""
    centers, half_width = np.zeros((0, dimension)), radii.max() * rng.uniform(1, 4) / math.sqrt(dimension)
    while len(centers) < len(radii):
        candidate, accepted_count = rng.uniform(-half_width, half_width, dimension), len(centers)
        if np.all(
            np.linalg.norm(centers - candidate, axis=1) > radii[:accepted_count] + radii[accepted_count]
        ):
            centers = np.vstack([centers, candidate])
        else:
            half_width *= 1.02
    return centers
