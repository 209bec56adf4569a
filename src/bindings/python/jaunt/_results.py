import json
import math
import pathlib
import signal
import sys
from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._keywords import Path
from ._models import Array

STOPPED_EXIT_STATUS = 75


class Result:
    """repr() gives the command line's text output. `summary` is its --json output, as a dictionary."""

    def __init__(self, record: _core.Run | _core.Solution) -> None:
        self._record = record
        self.summary: dict[str, Any] = json.loads(record.to_json())
        self.converged: bool = self.summary["converged"]
        self.finished: bool = self.summary["finished"]

    def __repr__(self) -> str:
        return self._record.to_text().rstrip()

    def report(self, path: Path) -> None:
        """Writes the HTML page of `jaunt report` to `path`, which must be new or an earlier export."""
        _core.write_export(path, self._record.to_html(pathlib.Path(path).stem))


class Posterior(Result):
    """`draws` has a row for each unweighted draw, and a column for each of `names`: the free parameters."""

    def __init__(self, run: _core.Run) -> None:
        super().__init__(run)
        self._rows = run.get_rows()
        self._variables = run.list_variables()
        self.names: list[str] = [estimate["name"] for estimate in self.summary["parameters"]]
        self.draws: Array = self._rows[: len(self.names)].T
        self.log_likelihood: Array = self._rows[-3]
        self.log_prior: Array = self._rows[-2]
        self.mode: NDArray[np.int32] = self._rows[-1].astype(np.int32)
        self.log_evidence: float | None = self.summary["log_evidence"]
        self.log_evidence_error: float | None = self.summary["log_evidence_error"]

    def __getitem__(self, name: str) -> Array:
        """Returns the draws of a parameter or derived quantity, or of one element, as in "amplitude[0]"."""
        for group, variable_name, _, first_row, shape in self._variables:
            if (group, variable_name) == ("posterior", name):
                return self._get_draws(first_row, shape)
        element_names = self.names + [estimate["name"] for estimate in self.summary["derived"]]
        if name not in element_names:
            raise KeyError(name)
        return self._get_draws(element_names.index(name), [])

    def to_arviz(self) -> Any:
        """Returns the data that arviz.from_netcdf would read from the result file, without using a file."""
        import arviz

        groups: dict[str, dict[str, NDArray[Any]]] = {"posterior": {}, "sample_stats": {}}
        coords: dict[str, NDArray[Any]] = {}
        for group, _, dataset, first_row, shape in self._variables:
            values = self.mode if first_row == len(self._rows) - 1 else self._get_draws(first_row, shape)
            groups[group][dataset] = values.reshape(
                _core.CHAIN_COUNT, len(values) // _core.CHAIN_COUNT, *values.shape[1:]
            )
            for axis, length in enumerate(shape):
                coords[f"{dataset}_dim_{axis}"] = np.arange(length) + self.summary["first_index"]
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, coords=coords)
        return arviz.from_dict(groups, coords=coords)

    def _get_draws(self, first_row: int, shape: list[int]) -> Array:
        return self._rows[first_row : first_row + math.prod(shape)].T.reshape(self._rows.shape[1], *shape)


class Cut(Result):
    """`sides` is 0 or 1 for each of `vertices`, and cut <= relaxation <= the SDP's optimum <= upper_bound."""

    def __init__(
        self, solution: _core.Solution, sides: NDArray[np.uint8], vertices: Sequence[Hashable]
    ) -> None:
        super().__init__(solution)
        self.sides = sides
        self.vertices = vertices
        self.cut: float = self.summary["cut"]
        self.relaxation: float = self.summary["relaxation"]
        self.upper_bound: float = self.summary["upper_bound"]

    @property
    def partition(self) -> tuple[set[Hashable], set[Hashable]]:
        """The vertices of side 0, and those of side 1."""
        second_side = {vertex for vertex, side in zip(self.vertices, self.sides, strict=True) if side}
        return set(self.vertices) - second_side, second_side

    def to_dict(self) -> dict[Hashable, int]:
        """Maps each vertex to its side."""
        return dict(zip(self.vertices, self.sides.tolist(), strict=True))


class QuboSolution(Result):
    """`x` is 0 or 1 for each of `variables`, and lower_bound <= the minimum of x'Qx <= objective."""

    def __init__(self, solution: _core.Solution, x: NDArray[np.uint8], variables: Sequence[Hashable]) -> None:
        super().__init__(solution)
        self.x: NDArray[np.int64] = x.astype(np.int64)  # x @ Q @ x would overflow in 8 bits.
        self.variables = variables
        self.objective: float = self.summary["objective"]
        self.lower_bound: float = self.summary["lower_bound"]

    def to_dict(self) -> dict[Hashable, int]:
        """Maps each variable to its value."""
        return dict(zip(self.variables, self.x.tolist(), strict=True))


class Clusters(Result):
    """A label and a row of `coordinates` for each of `vertices`. Both are empty until the run finishes."""

    def __init__(
        self,
        solution: _core.Solution,
        labels: NDArray[np.int32],
        coordinates: NDArray[np.float32],
        vertices: Sequence[Hashable],
    ) -> None:
        super().__init__(solution)
        self.labels = labels
        self.coordinates = coordinates.reshape(len(labels), self.summary["dimension"])
        self.vertices = vertices

    def to_dict(self) -> dict[Hashable, int]:
        """Maps each vertex to its label. Empty until the run has finished."""
        return dict(zip(self.vertices, self.labels.tolist(), strict=self.finished))


class Interrupted(KeyboardInterrupt):
    """SIGINT stopped a run. `result` is the partial result. If `output` is set, the same call resumes."""

    def __init__(self, result: Result) -> None:
        super().__init__("the run was interrupted; if output is set, the same call resumes it")
        self.result = result


ResultT = TypeVar("ResultT", bound=Result)


def raise_if_signaled(result: ResultT, signal_number: int) -> ResultT:
    """Returns `result` if signal_number is 0. Raises Interrupted for SIGINT and SystemExit otherwise."""
    if signal_number == signal.SIGINT:
        raise Interrupted(result)
    if signal_number != 0:
        sys.exit(STOPPED_EXIT_STATUS)
    return result


def load(path: Path) -> Posterior:
    """Reads the output of a sampling run, finished or not."""
    return Posterior(_core.load(path))
