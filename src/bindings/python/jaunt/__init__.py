"""Samples multimodal posteriors, and solves large semidefinite programs."""

# Import NumPy first, so that under conda the process loads the C++ runtime that conda's packages require.
import numpy  # noqa: F401

from . import _threads  # noqa: F401
from ._core import VERSION, InputError, RunError
from ._excepthook import install_excepthook, install_exit_hook
from ._graphs import embed, maxcut, solve_qubo
from ._models import Compiled, Parameter
from ._results import Clusters, Cut, Interrupted, Posterior, QuboSolution, load
from ._sampling import sample
from ._sdp import Factored, SdpSolution, solve_sdp

install_excepthook()
install_exit_hook()

__version__ = VERSION
__all__ = [
    "Clusters",
    "Compiled",
    "Cut",
    "Factored",
    "InputError",
    "Interrupted",
    "Parameter",
    "Posterior",
    "QuboSolution",
    "RunError",
    "SdpSolution",
    "embed",
    "load",
    "maxcut",
    "sample",
    "solve_qubo",
    "solve_sdp",
]


def __getattr__(name: str) -> type:
    """Imports CVXPY, which is optional, only when `CvxpySolver` is used."""
    if name != "CvxpySolver":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._cvxpy import CvxpySolver

    return CvxpySolver
