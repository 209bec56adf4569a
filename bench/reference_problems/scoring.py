"""Scores a run's JSON summary against the reference solution."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .problem import ReferenceSolution

Json = dict[str, Any]

MAX_Z_SCORE = 4
WEIGHT_REFERENCE_ERROR = 1e-4  # Bounds the residual overlap of well-separated modes.


@dataclass(frozen=True)
class Tolerances:
    mean: float = 0.05  # In posterior standard deviations.
    sd: float = 0.05  # Relative.
    weight: float = 0.01
    log_z: float = 0.05

    @staticmethod
    def from_ess(ess: float) -> "Tolerances":
        """Widens the tolerances for ess < 100,000, where Monte Carlo error can exceed 5% of an sd or 0.01 of
        a weight."""
        if ess >= 1e5:
            return Tolerances()
        scale = math.sqrt(max(1e4 / ess, 1))
        return Tolerances(0.05 * scale, 0.1 * scale, 0.02 * scale, 0.05 * scale)


@dataclass(frozen=True)
class EstimateError:
    kind: str  # mean, sd, weight or log Z
    name: str
    deviation: float
    standard_error: float  # As reported by the sampler; infinite if it reports none.
    tolerance: float
    reference_error: float = 0  # Bound on the error of the reference value.

    @property
    def excess_deviation(self) -> float:
        return (
            max(abs(self.deviation) - self.reference_error, 0) if math.isfinite(self.deviation) else math.inf
        )

    @property
    def z_score(self) -> float:
        return (
            self.excess_deviation / max(self.standard_error, 1e-300)
            if math.isfinite(self.standard_error)
            else 0
        )

    @property
    def is_acceptable(self) -> bool:
        return self.z_score <= MAX_Z_SCORE and self.excess_deviation <= self.tolerance

    def __str__(self) -> str:
        z_score_text = f", {self.z_score:.3g} standard errors" if 0 < self.standard_error < math.inf else ""
        return f"{self.kind} {self.name}".strip() + f" off by {self.deviation:+.3g}{z_score_text}"


@dataclass(frozen=True)
class Score:
    """`outcome` is "passed" (converged to the reference, or did not converge on an expected failure), "not
    converged" or "failed". The runner adds "stopped" and "error" for runs without a summary."""

    outcome: str
    estimate_errors: list[EstimateError] = field(default_factory=list)
    missing_modes: list[int] = field(default_factory=list)

    @property
    def violations(self) -> list[EstimateError]:
        return sorted(
            (error for error in self.estimate_errors if not error.is_acceptable),
            key=lambda error: -error.z_score,
        )


def convert_null_to_nan(value: float | None) -> float:
    return math.nan if value is None else value


def compute_moment_errors(
    reference: ReferenceSolution, summary: Json, tolerances: Tolerances
) -> list[EstimateError]:
    """Errors of means are in reference standard deviations; errors of standard deviations are relative."""
    estimates = {row["name"]: row for row in summary["parameters"] + summary["derived"]}
    estimate_errors = []
    for name, expected in reference.moments.items():
        mean, sd, standard_error = (
            convert_null_to_nan(estimates[name][key]) for key in ("mean", "sd", "mean_error")
        )
        scale = expected.sd or sd or math.nan
        estimate_errors.append(
            EstimateError(
                "mean",
                name,
                (mean - expected.mean) / scale,
                standard_error / scale,
                tolerances.mean,
                expected.reference_error / scale,
            )
        )
        if expected.sd:
            estimate_errors.append(EstimateError("sd", name, sd / expected.sd - 1, math.inf, tolerances.sd))
    return estimate_errors


def find_nearest_modes(reference: ReferenceSolution, names: list[str], points: ArrayLike) -> list[int]:
    """Returns the index of the reference mode nearest to each point, with distances scaled by the parameters'
    sds."""
    mode_parameters = list(reference.modes[0].mean)
    scales = [name in reference.moments and reference.moments[name].sd or 1 for name in mode_parameters]
    coordinates = np.array(points, dtype=float).reshape(-1, len(names))[
        :, [names.index(name) for name in mode_parameters]
    ]
    distances = [
        (((coordinates - list(mode.mean.values())) / scales) ** 2).sum(1) for mode in reference.modes
    ]
    return list(np.argmin(distances, axis=0))


def is_evidence_omitted(summary: Json) -> bool:
    """A move other than teleport may report log_evidence as null."""
    return summary.get("move", "teleport") != "teleport" and summary["log_evidence"] is None


def score_summary(reference: ReferenceSolution | None, summary: Json, tolerances: Tolerances) -> Score:
    if reference is None:
        return Score("failed" if summary["converged"] else "passed")
    if not summary["parameters"]:
        return Score("not converged")
    estimate_errors, missing_modes = compute_moment_errors(reference, summary, tolerances), []
    if reference.modes:
        names = [row["name"] for row in summary["parameters"]]
        mode_indices = find_nearest_modes(reference, names, [mode["mean"] for mode in summary["modes"]])
        for k, expected in enumerate(reference.modes):
            matched_modes = [
                mode
                for mode, mode_index in zip(summary["modes"], mode_indices, strict=True)
                if mode_index == k
            ]
            weight = sum(convert_null_to_nan(mode["weight"]) for mode in matched_modes)
            standard_error = math.hypot(
                *(convert_null_to_nan(mode["weight_error"]) for mode in matched_modes)
            )
            estimate_errors.append(
                EstimateError(
                    "weight",
                    str(k),
                    weight - expected.weight,
                    standard_error,
                    tolerances.weight,
                    WEIGHT_REFERENCE_ERROR,
                )
            )
            missing_modes += [] if matched_modes else [k]
    if reference.log_z is not None and not is_evidence_omitted(summary):
        key = "log_evidence" if summary.get("log_normalizer") is None else "log_normalizer"
        deviation, standard_error = (
            convert_null_to_nan(summary[key]) - reference.log_z,
            convert_null_to_nan(summary[f"{key}_error"]),
        )
        estimate_errors.append(
            EstimateError(
                "log Z", "", deviation, standard_error, tolerances.log_z, reference.log_z_reference_error
            )
        )
    passed = all(error.is_acceptable for error in estimate_errors)
    return Score(
        "not converged" if not summary["converged"] else "passed" if passed else "failed",
        estimate_errors,
        missing_modes,
    )
