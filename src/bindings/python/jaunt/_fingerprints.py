"""Hashes a Python model: its functions' bytecode, and the values that they refer to.

Each component gets its own hash, under a name such as "log_likelihood.helper.DATA", so that the caller can
tell the components that an evaluation modifies from those that define the model.
"""

import bisect
import datetime
import dis
import enum
import functools
import hashlib
import math
import mmap
import numbers
import os
import re
import sys
import sysconfig
from array import ArrayType
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, cast

import numpy as np

from . import _bytecode
from ._models import Functions

# Pairs of a name suffix, such as ".attribute" or "[0]", and a value.
Members = Iterable[tuple[str, object]]

# A larger container has one hash for all of its items.
MAX_NAMED_ITEM_COUNT = 64
# The objects of these packages hold data, not run-time state such as timers, so all attributes are hashed.
NUMERICAL_PACKAGES = {"numpy", "scipy", "sklearn"}
# Code that uses one of these names can read attributes that it does not name.
REFLECTION_NAMES = {"getattr", "vars", "__dict__", "asdict", "astuple", "attrgetter"}
# An evaluation calls these only if it names their class. Other special methods are called implicitly.
CONSTRUCTOR_NAMES = {"__init__", "__post_init__", "__new__"}
WRAPPED_FUNCTION_ATTRIBUTES = {"__wrapped__", "py_func", "pyfunc"}
# The arrays of these packages are read or computed on access.
LAZY_ARRAY_PACKAGES = {"dask", "h5netcdf", "h5py", "netCDF4", "tables", "zarr"}
# Of a larger lazy or memory-mapped array, only SLICE_COUNT slices are hashed.
MAX_LAZY_ARRAY_BYTES = 64 * 2**20
SLICE_COUNT = 32
MAX_SLICE_ELEMENT_COUNT = 4096


def compute_fingerprints(model: Functions) -> dict[str, list[str]]:
    """Returns one hash for each component that is reachable from the functions and arguments of `model`."""
    functions = {"log_likelihood": model.log_likelihood}
    functions |= {f"derived[{name!r}]": function for name, function in model.derived.items()}
    if callable(model.gradient):
        functions["gradient"] = model.gradient
    arguments = {"args": tuple(model.args), "kwargs": dict(model.kwargs)}
    traversal = _Traversal({_get_package(function) for function in functions.values()})
    # An attribute is hashed only if reachable code names it, and it can make further code reachable.
    while True:
        name_count = len(traversal.used_names)
        hashes = traversal.hash_components({**functions, **arguments})
        if len(traversal.used_names) == name_count:
            return {name: [value] for name, value in hashes.items()}


class _Traversal:
    def __init__(self, model_packages: set[str]) -> None:
        self.model_packages = model_packages - NUMERICAL_PACKAGES - sys.stdlib_module_names
        self.used_names: set[str] = set()
        self.array_hashes: dict[int, tuple[object, str]] = {}

    def hash_components(self, roots: Mapping[str, object]) -> dict[str, str]:
        hashers: dict[str, Any] = {}
        # Holding each visited value keeps its id unique.
        visited: dict[int, tuple[object, str]] = {}
        queue = deque((name, value, False) for name, value in roots.items())
        while queue:
            name, value, is_merged = queue.popleft()
            members: list[tuple[str, object]] = []
            if id(value) in visited:
                description = f"alias of {visited[id(value)][1]}"
            else:
                description = type(value).__name__
                # An object whose inspection raises, such as a closed file, is identified by its type.
                with suppress(Exception):
                    description, member_iterable = self.describe_value(value)
                    members = list(member_iterable)
                # The interpreter decides whether equal tuples are one object.
                if members and not issubclass(type(value), tuple | frozenset | str):
                    visited[id(value)] = (value, f"{name} {len(visited)}" if is_merged else name)
            hashers.setdefault(name, hashlib.sha256()).update(ascii(description).encode())
            # Unlike isinstance, issubclass reads no attribute of the value, which could raise.
            is_merged = is_merged or (
                len(members) > MAX_NAMED_ITEM_COUNT
                and issubclass(type(value), Mapping | list | tuple | deque)
            )
            queue.extend((name if is_merged else name + key, item, is_merged) for key, item in members)
        return {name: hasher.hexdigest()[:32] for name, hasher in hashers.items()}

    def describe_value(self, value: Any) -> tuple[str, Members]:
        """Returns a text that identifies `value` apart from its members, and the members."""
        if isinstance(value, str | os.PathLike):
            return _describe_string(os.fsdecode(value))
        if _is_scalar(value):
            return _describe_key(value), ()
        if isinstance(value, np.lib.npyio.NpzFile):
            # The archive's checksums cover each array's dtype, shape and data, so nothing is decompressed.
            entries = cast(Any, value.zip).infolist()
            return repr(sorted((entry.filename, entry.file_size, entry.CRC) for entry in entries)), ()
        if isinstance(value, ArrayType | memoryview):
            return _hash_array_like(value), ()
        if isinstance(value, CodeType):
            return _describe_code(value), ()
        if isinstance(value, FunctionType):
            return self.describe_function(value)
        if isinstance(value, MethodType):
            return "method", [("", value.__func__), (".self", value.__self__)]
        if isinstance(value, BuiltinMethodType):
            return value.__name__, [(".self", value.__self__)]
        if isinstance(value, functools.partial | functools.partialmethod):
            return "partial", [(".func", value.func), (".args", value.args), (".keywords", value.keywords)]
        if isinstance(value, staticmethod | classmethod):
            return "method", [("", value.__func__)]
        if isinstance(value, property | functools.cached_property):
            return "property", [("", value.fget if isinstance(value, property) else value.func)]
        if isinstance(value, ModuleType | type):
            if self.is_model_code(value):
                return type(value).__name__, self.list_used_attributes(value)
            return value.__name__, ()
        description, items = self.describe_contents(value)
        return description, [*items, *self.list_object_members(value)]

    def describe_contents(self, value: Any) -> tuple[str, Members]:
        if value is os.environ:
            return "environment", ()
        if isinstance(value, Mapping):
            items = [(_describe_key(key), item) for key, item in value.items()]
            items.sort(key=lambda item: item[0])
            return repr([key for key, _ in items]), [(f"[{key:.60}]", item) for key, item in items]
        if isinstance(value, set | frozenset):
            return _describe_key(value), ()
        if isinstance(value, list | tuple | deque):
            if len(value) > MAX_NAMED_ITEM_COUNT and all(type(item) in (int, float) for item in value):
                return repr(list(value)), ()
            return f"{len(value)} items", [(f"[{index}]", item) for index, item in enumerate(value)]
        if hasattr(type(value), "__array__") and not self.is_model_code(type(value)):
            if id(value) not in self.array_hashes:
                self.array_hashes[id(value)] = (value, _hash_array_like(value))
            has_index = _get_package(type(value)) == "pandas" and hasattr(type(value), "index")
            return self.array_hashes[id(value)][1], [(".index", value.index)] if has_index else ()
        # Compiled functions, such as numpy.exp, have a name but no bytecode.
        name = getattr(value, "__name__", "") if callable(value) else ""
        return f"{type(value).__name__} {name}", ()

    def describe_function(self, function: FunctionType) -> tuple[str, Members]:
        code = function.__code__
        variables = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is empty.
                variables[name] = cell.cell_contents
        if not self.is_model_code(function):
            # A library's decorator may wrap one of the model's functions.
            wrapped = {"__wrapped__": getattr(function, "__wrapped__", None), **variables}
            members = [(f".{name}", item) for name, item in wrapped.items() if isinstance(item, FunctionType)]
            return function.__name__, members

        instructions = _bytecode.list_instructions(code)
        constants = {
            item.argval
            for item in instructions
            if item.opcode in dis.hasconst and isinstance(item.argval, str)
        }
        self.used_names |= constants | {item.argval for item in instructions if item.opcode in dis.hasname}
        for item in instructions:
            if item.opname in ("LOAD_GLOBAL", "LOAD_NAME") and item.argval in function.__globals__:
                variables[item.argval] = function.__globals__[item.argval]
            elif item.opname == "IMPORT_NAME" and item.argval in sys.modules:
                variables[item.argval] = sys.modules[item.argval]
        # A variable that the function assigns is state, even if this run never reaches the assignment.
        for name in _bytecode.find_state_variables(code):
            variables.pop(name, None)
        converted_names = {item.argval for item in instructions if item.opname in _bytecode.STORE_OPERATIONS}
        for name, variable in variables.items():
            if name in converted_names:
                variables[name] = _normalize_numbers(variable)
            elif _is_plain_dictionary(variable):
                variables[name] = _select_used_items(variable, _bytecode.list_key_paths(code, name))
        # Bytecode differs between Python versions, and only components of equal names are compared.
        return "function", [
            (f" (code for {sys.implementation.cache_tag})", code),
            (".defaults", function.__defaults__ or ()),
            (".kwdefaults", function.__kwdefaults__ or {}),
            *((f".{name}", item) for name, item in sorted(variables.items())),
            *((f"({text!r})", text) for text in sorted(constants) if os.path.isfile(text)),
            *self.list_used_attributes(function),
        ]

    def list_object_members(self, value: object) -> Iterator[tuple[str, object]]:
        if self.is_model_code(type(value)):
            yield ".class", type(value)
            yield from self.list_used_attributes(value)
        elif not hasattr(type(value), "__array__"):
            is_numerical = _get_package(type(value)) in NUMERICAL_PACKAGES
            for name, item in _get_attributes(value).items():
                if (
                    (is_numerical and not (name.startswith("_") and isinstance(item, str)))
                    or isinstance(item, np.ndarray)
                    or name in WRAPPED_FUNCTION_ATTRIBUTES
                    or (name in self.used_names and not name.startswith("_"))
                ):
                    yield f".{name}", item

    def list_used_attributes(self, value: object) -> Iterator[tuple[str, object]]:
        uses_reflection = not isinstance(value, ModuleType | type) and self.used_names & REFLECTION_NAMES
        for name, item in _get_attributes(value).items():
            if name.startswith("__") and name.endswith("__"):
                is_used = isinstance(item, FunctionType) and name not in ("__repr__", "__str__", "__del__")
                if name in CONSTRUCTOR_NAMES:
                    is_used = name in self.used_names or getattr(value, "__name__", "") in self.used_names
            else:
                is_used = bool(uses_reflection) or name in self.used_names
            if is_used:
                yield f".{name}", item
        if isinstance(value, type):
            yield from ((f".{base.__name__}", base) for base in value.__bases__ if self.is_model_code(base))

    def is_model_code(self, definition: Any) -> bool:
        """False for an installed function, class or module, unless the model is in the same package."""
        if isinstance(definition, FunctionType):
            module_name = definition.__globals__.get("__name__", "")
            path = definition.__globals__.get("__file__")
        else:
            module_name = definition.__name__ if isinstance(definition, ModuleType) else definition.__module__
            path = getattr(sys.modules.get(module_name), "__file__", None)
        package = str(module_name).partition(".")[0]
        if package in self.model_packages:
            return True
        return package not in sys.stdlib_module_names if path is None else not _is_installed(path)


@functools.cache
def _is_installed(path: str) -> bool:
    return (
        path.startswith((sysconfig.get_path("stdlib"), os.path.dirname(__file__) + os.sep))
        or "/site-packages/" in path
        or "/dist-packages/" in path
    )


def _get_package(value: Any) -> str:
    with suppress(Exception):
        while isinstance(value, functools.partial):
            value = value.func
        return str(value.__module__).partition(".")[0]
    return ""


def _normalize_numbers(value: object) -> object:
    """Converts real numbers to a float array, so that a conversion by the model does not look like state."""
    with suppress(Exception):
        if isinstance(value, numbers.Real | list | tuple) or type(value) is np.ndarray:
            values = np.asarray(value)
            if values.dtype.kind in "biuf" and not _is_large_lazy_array(values):
                return values.astype(float, copy=False)
    return value


def _is_plain_dictionary(value: object) -> bool:
    return any(type(value) is candidate for candidate in (dict, OrderedDict, defaultdict))


def _select_used_items(value: Any, key_paths: list[_bytecode.KeyPath]) -> object:
    """Returns the items of nested dictionaries that `key_paths` reach. An empty path selects all of them."""
    if not _is_plain_dictionary(value) or not key_paths or () in key_paths:
        return value
    return {
        key: _select_used_items(value[key], [path[1:] for path in key_paths if path[0] == key])
        for key, *_ in key_paths
        if key in value
    }


def _get_attributes(value: object) -> dict[str, object]:
    """Returns the stored attributes, sorted by name. Evaluates no property."""
    attributes = dict(getattr(value, "__dict__", {}))
    for base in type(value).__mro__:
        slots = vars(base).get("__slots__", ())
        for name in [slots] if isinstance(slots, str) else slots:
            with suppress(AttributeError):
                attributes[name] = getattr(value, name)
    return dict(sorted(attributes.items()))


def _is_scalar(value: object) -> bool:
    scalar_types = (numbers.Number, np.generic, bytes, bytearray, range, slice, enum.Enum, re.Pattern)
    return (
        value is None or value is Ellipsis or isinstance(value, scalar_types) or _is_time_or_interval(value)
    )


def _is_time_or_interval(value: object) -> bool:
    return isinstance(value, datetime.date | datetime.time | datetime.timedelta) or (
        type(value).__name__ in ("Period", "Interval") and _get_package(type(value)) == "pandas"
    )


def _describe_key(key: object) -> str:
    """Like repr, but independent of memory addresses and of the hash seed."""
    if isinstance(key, set | frozenset):
        return repr(sorted(map(_describe_key, key)))
    if isinstance(key, tuple):
        return repr(tuple(map(_describe_key, key)))
    if isinstance(key, CodeType):
        return _describe_code(key)
    if isinstance(key, np.datetime64 | np.timedelta64) or _is_time_or_interval(key):
        return f"{type(key).__name__} {key}"  # The repr of a time zone may contain an address.
    if isinstance(key, np.generic):
        return repr(key.item())
    return repr(key) if isinstance(key, str) or _is_scalar(key) else type(key).__name__


def _describe_string(text: str) -> tuple[str, Members]:
    """Ignores an absolute path, which changes when a directory is moved, but not the contents of its file."""
    description = "absolute path" if os.path.isabs(text) and text != os.sep else text
    if not os.path.isfile(text) or os.path.exists(text + ".checkpoint"):
        return description, ()
    status = os.stat(text)
    return description, [(" (file)", _hash_file(os.path.abspath(text), status.st_ctime_ns, status.st_size))]


@functools.lru_cache(maxsize=4096)
def _hash_file(path: str, _change_time: int, _size: int) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _is_large_lazy_array(value: Any) -> bool:
    owner = value
    while isinstance(owner, np.ndarray):
        owner = owner.base
    is_lazy = isinstance(owner, mmap.mmap) or _get_package(type(value)) in LAZY_ARRAY_PACKAGES
    return is_lazy and math.prod(value.shape) * np.dtype(value.dtype).itemsize > MAX_LAZY_ARRAY_BYTES


def _list_diagonal_slices(shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    """Yields SLICE_COUNT evenly spaced blocks, from the first element of an array to the last."""
    lengths: list[int] = []
    for size in reversed(shape):
        lengths.insert(0, min(size, MAX_SLICE_ELEMENT_COUNT // math.prod(lengths)))
    for index in range(SLICE_COUNT):
        starts = [
            (size - length) * index // (SLICE_COUNT - 1) for size, length in zip(shape, lengths, strict=True)
        ]
        yield tuple(slice(start, start + length) for start, length in zip(starts, lengths, strict=True))


def _hash_array_like(value: Any) -> str:
    if hasattr(type(value), "columns"):  # A data frame, whose columns have different types.
        return repr([(str(name), _hash_array_like(value[name])) for name in value.columns])
    if _is_large_lazy_array(value):
        hashes = [_hash_array_like(np.array(value[block])) for block in _list_diagonal_slices(value.shape)]
        return f"{value.dtype} {value.shape} {hashes}"
    array = np.asarray(value)
    if array.dtype.names:
        return repr([(name, _hash_array_like(array[name])) for name in array.dtype.names])
    if isinstance(value, np.ma.MaskedArray):
        return _hash_array_like(array) + _hash_array_like(np.ma.getmaskarray(value))
    if array.dtype.kind in "OT" or array.dtype.char in "gG":  # The bytes hold pointers or padding.
        contents: Any = _describe_key(tuple(array.flat)).encode()
    else:
        contents = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return f"{array.dtype} {array.shape} {hashlib.sha256(contents).hexdigest()}"


def _describe_code(code: CodeType) -> str:
    """Omits the file name, the line numbers, the docstring and the names of the local variables."""
    instructions = _bytecode.list_own_instructions(code)
    offsets = [item.offset for item in instructions]
    parts: list[object] = [code.co_argcount, code.co_kwonlyargcount]
    for item in instructions:
        if item.opcode in dis.hasconst:
            parts += [item.opname, _describe_key(code.co_consts[item.arg or 0])]
        elif item.opcode in dis.hasjrel:
            parts += [item.opname, bisect.bisect_left(offsets, item.argval)]
        else:
            parts += [item.opname, item.argval if item.opcode in dis.hasname + dis.hasfree else item.arg]
    return repr(parts)
