"""Model definitions: parameters, Python functions and compiled models."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import CANCELLATION_FLAG, InputError
from ._keywords import Path

Array = NDArray[np.float64]
Function = Callable[..., Any]
Table = Path | Mapping[str, ArrayLike]
Data = Table | Mapping[str, Table] | Mapping[str, object]


@dataclass(frozen=True)
class Parameter:
    """A prior such as "normal(0, 1)", with the other keys of a run file's [[parameter]] table."""

    prior: str | None = None
    _: KW_ONLY
    size: int | None = None
    lower: float | None = None
    upper: float | None = None
    ordered: bool = False
    fixed: float | None = None


@dataclass(init=False)
class Compiled:
    """A run file's [model]: C, C++, Fortran or Stan source, a shared library, or a built-in model.

    `data` is one table or a mapping from names to tables. A table is a file path or a mapping from column
    names to numeric arrays. For a Stan model, `data` is the path of a JSON file, or a mapping from the data
    block's names to numbers and arrays. `keys` are the other keys of [model], such as library, builtin and
    flags.
    """

    keys: Mapping[str, object]
    data: Data | None
    options: Mapping[str, float | str]

    def __init__(
        self,
        source: Path | Sequence[Path] | None = None,
        *,
        data: Data | None = None,
        options: Mapping[str, float | str] | None = None,
        **keys: Path | float | Sequence[Path] | None,
    ) -> None:
        self.keys, self.data, self.options = {"source": source, **keys}, data, options or {}

    def _to_keywords(self) -> dict[str, object]:
        keywords = {key: _convert_config_value(value) for key, value in self.keys.items()}
        sources = keywords["source"] if isinstance(keywords["source"], list) else [keywords["source"]]
        if not any(str(source).endswith(".stan") for source in sources):
            keywords["data"] = _convert_tables(self.data)
        elif isinstance(self.data, str | os.PathLike):
            keywords["json_path"] = os.fspath(self.data)
        elif self.data is not None:
            keywords["json_data"] = json.dumps(_convert_to_stan_json(dict(self.data)), sort_keys=True)
        return keywords | {"options": dict(self.options)}


def _convert_to_stan_json(value: Any) -> object:
    """Stan's JSON has no booleans. It writes a complex number as a pair, and a tuple as an object."""
    if isinstance(value, Mapping):
        return {key: _convert_to_stan_json(member) for key, member in value.items()}
    if isinstance(value, tuple):
        return {str(index): _convert_to_stan_json(member) for index, member in enumerate(value, 1)}
    if isinstance(value, list):
        return [_convert_to_stan_json(element) for element in value]
    array = np.asarray(value)
    if array.dtype.kind not in "biufc":
        raise InputError(f"the data of a Stan model must be numeric, got {value!r:.200}")
    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], axis=-1)
    return (array.astype(int) if array.dtype.kind == "b" else array).tolist()


def _convert_config_value(value: Any) -> object:
    """Converts paths to strings, and an empty sequence to None."""
    if _is_path(value):
        return os.fspath(value)
    if isinstance(value, Sequence):
        return [_convert_config_value(element) for element in value] or None
    return value


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _convert_tables(data: Any) -> dict[str, object]:
    if data is None:
        return {}
    if _is_path(data) or any(np.ndim(data[key]) == 1 for key in data):
        data = {"data": data}
    return {
        name: os.fspath(table) if _is_path(table) else _convert_columns(name, table)
        for name, table in data.items()
    }


def _convert_columns(name: str, table: Mapping[str, ArrayLike]) -> dict[str, Array]:
    columns = {key: np.asarray(table[key], dtype=float) for key in table}
    shapes = {key: column.shape for key, column in columns.items()}
    if len(set(shapes.values())) != 1:
        raise InputError(f"table {name!r} must have columns of equal length, got shapes {shapes}")
    for key, column in columns.items():
        if column.ndim != 1 or not np.isfinite(column).all():
            raise InputError(
                f"column {key!r} of table {name!r} must be a 1-D array of finite numbers, got shape "
                f"{column.shape} with {np.count_nonzero(~np.isfinite(column))} non-finite values"
            )
    return columns


class ShapeError(InputError):
    """A user function returned an invalid shape or type. Raised even with on_error="reject"."""


@dataclass
class Functions:
    """Adapts the user's functions to the C++ core. `points` has shape (point_count, parameter_count)."""

    log_likelihood: Function
    gradient: Function | Literal[True] | None  # True if log_likelihood returns (value, gradient).
    derived: Mapping[str, Function]
    vectorize: bool
    args: Sequence[object]
    kwargs: Mapping[str, object]

    def evaluate_log_likelihood(self, points: Array) -> Array:
        if self.gradient is True:
            return self._call_with_gradient(points)[0]
        return self._call_function("the log likelihood", self.log_likelihood, points, 1)

    def evaluate_with_gradient(self, points: Array) -> Array:
        """Returns the log likelihoods followed by the gradients, which are zero outside the support."""
        assert self.gradient is not None
        if self.gradient is True:
            return np.concatenate(self._call_with_gradient(points), axis=None)
        values, gradients = self.evaluate_log_likelihood(points.copy())[:, 0], np.zeros_like(points)
        if (in_support := np.isfinite(values)).any():
            parameter_count = points.shape[1]
            gradients[in_support] = self._call_function(
                "the gradient", self.gradient, points[in_support], parameter_count
            )
        return np.concatenate([values, gradients], axis=None)

    def compute_derived(self, points: Array) -> Array:
        return np.hstack(
            [self._call_function(name, function, points.copy(), 1) for name, function in self.derived.items()]
        )

    def _call_function(self, name: str, function: Function, points: Array, output_size: int) -> Array:
        is_batched = self.vectorize and not CANCELLATION_FLAG[0]
        returned = self._map_function(function, points, [np.nan] * output_size, is_batched)
        if output_size == 1 and isinstance(returned, list):
            # The elements of a tuple after the first are emcee "blobs", which are ignored.
            returned = [value[0] if isinstance(value, tuple) else value for value in returned]
        return self._convert_returned(name, returned, points, output_size)

    def _call_with_gradient(self, points: Array) -> tuple[Array, Array]:
        parameter_count = points.shape[1]
        is_batched = self.vectorize and not CANCELLATION_FLAG[0]
        placeholder = (np.nan, [0.0] * parameter_count)
        returned = self._map_function(self.log_likelihood, points, placeholder, is_batched)
        for pair in [returned] if is_batched else returned:
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise ShapeError(
                    f"with gradient=True, model must return a tuple (value, gradient), got {pair!r:.200}"
                )
        values, gradients = returned if is_batched else zip(*returned, strict=True)
        return (
            self._convert_returned("the log likelihood", values, points, 1),
            self._convert_returned("the gradient", gradients, points, parameter_count),
        )

    def _map_function(self, function: Function, points: Array, placeholder: object, is_batched: bool) -> Any:
        """Returns one result for the batch, or a list in which cancelled points have `placeholder`."""
        args, kwargs = self.args, self.kwargs
        if is_batched:
            return function(points, *args, **kwargs)
        returned = [function(x, *args, **kwargs) for x in points if not CANCELLATION_FLAG[0]]
        return returned + [placeholder] * (len(points) - len(returned))

    def _convert_returned(self, name: str, returned: Any, points: Array, output_size: int) -> Array:
        try:
            return _to_float_array(returned, len(points), output_size)
        except (TypeError, ValueError) as error:
            expected = "one real number" if output_size == 1 else f"{output_size} real numbers"
            input_description = (
                f"an array of shape {points.shape}" if self.vectorize else f"{len(points)} separate points"
            )
            raise ShapeError(
                f"{name} must return {expected} for each point, but for {input_description} "
                f"it returned {returned!r:.200}"
            ) from error


def _to_float_array(returned: Any, point_count: int, output_size: int) -> Array:
    try:
        values = np.asarray(returned)
    except ValueError:  # Scalars mixed with length-1 arrays, such as -inf and a SciPy log density.
        values = np.concatenate([np.ravel(value) for value in returned]).reshape(point_count, output_size)
    if min(point_count, output_size) > 1 and values.shape[0] != point_count:
        raise ValueError(f"axis 0 must have length {point_count} (the point count), got shape {values.shape}")
    return values.astype(float, casting="same_kind", copy=False).reshape(point_count, output_size)
