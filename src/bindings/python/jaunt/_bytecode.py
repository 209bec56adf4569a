"""Finds how a function's bytecode uses its global and closure variables."""

import dis
import functools
from collections.abc import Iterator
from types import CodeType

# The constant keys of a chain of subscripts, such as ("prior", "sd") for options["prior"]["sd"].
KeyPath = tuple[object, ...]

LOAD_OPERATIONS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"}
STORE_OPERATIONS = {"STORE_GLOBAL", "STORE_DEREF"}
CONSTANT_OPERATIONS = {"LOAD_CONST", "LOAD_SMALL_INT"}


@functools.lru_cache(maxsize=4096)
def list_instructions(code: CodeType) -> list[dis.Instruction]:
    """Returns the instructions of `code` and of the functions and comprehensions nested in it."""
    return [item for block in _list_code_objects(code) for item in list_own_instructions(block)]


def find_state_variables(code: CodeType) -> set[str]:
    """Returns the variables that `code` assigns, except by a conversion such as `limit = float(limit)`."""
    names = set()
    for block in _list_code_objects(code):
        last_load_positions: dict[str, tuple[int, int]] = {}
        for item in list_own_instructions(block):
            if item.opname in LOAD_OPERATIONS:
                last_load_positions[item.argval] = _get_position(item)
            elif item.opname in STORE_OPERATIONS:
                # A right-hand side runs before the store, but follows the target in the source.
                is_conversion = last_load_positions.get(item.argval, (0, 0)) > _get_position(item)
                if not is_conversion:
                    names.add(item.argval)
    return names


def list_key_paths(code: CodeType, name: str) -> list[KeyPath]:
    """Returns one path for each load of the variable `name`. It is empty unless constant keys follow."""
    instructions = list_instructions(code)
    return [
        tuple(_read_constant_keys(instructions, index + 1))
        for index, item in enumerate(instructions)
        if item.opname in LOAD_OPERATIONS and item.argval == name
    ]


def _read_constant_keys(instructions: list[dis.Instruction], index: int) -> Iterator[object]:
    """Yields the keys of the consecutive `[key]` and `.get(key)` operations that start at `index`."""
    while True:
        operations = [_classify_instruction(item) for item in instructions[index : index + 4]]
        match operations:
            case ["constant", "subscript", *_]:
                yield instructions[index].argval
                index += 2
            case ["get", "constant", "call 1", *_] | ["get", "constant", "constant", "call 2"]:
                yield instructions[index + 1].argval
                return
            case _:
                return


def _classify_instruction(item: dis.Instruction) -> str:
    if item.opname in CONSTANT_OPERATIONS:
        return "constant"
    if item.opname in ("BINARY_SUBSCR", "STORE_SUBSCR") or (item.opname, item.argrepr) == ("BINARY_OP", "[]"):
        return "subscript"
    if item.opname in ("LOAD_METHOD", "LOAD_ATTR") and item.argval == "get":
        return "get"
    return f"call {item.arg}" if item.opname in ("PRECALL", "CALL") else "other"


def _get_position(item: dis.Instruction) -> tuple[int, int]:
    return (item.positions.lineno or 0, item.positions.col_offset or 0) if item.positions else (0, 0)


def _list_code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_code_objects(constant)


@functools.lru_cache(maxsize=4096)
def list_own_instructions(code: CodeType) -> list[dis.Instruction]:
    return [item for item in dis.get_instructions(code) if item.opname not in ("NOP", "EXTENDED_ARG")]
