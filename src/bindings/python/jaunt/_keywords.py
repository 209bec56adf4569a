"""Types of the keyword arguments of sample, maxcut and embed. They match the run file's keys.

tests/config/settings_schema_test.cpp checks Tempering and Settings against the schema, and prints their text.
"""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

Path = str | PathLike[str]


class Execution(TypedDict, total=False):
    """Options that do not affect the numerical results."""

    output: Path | None
    fresh: bool
    max_seconds: float | None
    checkpoint_seconds: float | None
    progress: bool
    comm: Any


class Tempering(TypedDict, total=False):
    ladder: Literal["power", "hat", "alps"]
    scheme: Literal["parallel", "simulated"]
    leaps: bool
    temperatures: Sequence[float]
    modes: ArrayLike


class Settings(Execution, total=False):
    seed: int
    walkers: float | None
    ess: float | None
    sweeps: float | None
    stored_draws: float | None
    max_evaluations: float | None
    search_evaluations: float | None
    move: Literal["auto", "teleport", "serial-teleport", "random-walk", "stretch", "mala", "hmc"]
    kernel: Literal["islands", "pairwise"]
    teleported: Sequence[str]
    proposal_covariance: ArrayLike
    warm_up: bool
    tempering: Tempering | None
    on_error: Literal["stop", "reject"]
