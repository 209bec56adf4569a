import json
import os
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ._core import InputError
from ._keywords import Path
from ._results import Posterior

Start = ArrayLike | Mapping[str, ArrayLike] | Posterior | Path


def make_start_keywords(start: Start | None) -> dict[str, object]:
    """Returns the extension module's keyword for the form that `start` has."""
    if start is None:
        return {}
    if isinstance(start, Posterior):
        return {"start_result": (json.dumps(start.summary), start._rows)}
    if isinstance(start, str | os.PathLike):
        return {"start_path": start}
    if isinstance(start, Mapping):
        return {"start_columns": [(name, np.ravel(values).tolist()) for name, values in start.items()]}
    points = np.atleast_2d(np.asarray(start, dtype=float))
    if points.ndim != 2:
        raise InputError(f"start must have one row per point, got shape {points.shape}")
    return {"start": points.tolist()}
