"""An application's function as a tool's arguments. pydantic derives their schemas from the type hints, and checks."""

import inspect
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter

from vault.errors import InvalidInputError
from vault.server.schema import Argument

_SCALARS = (str, int, float, bool)


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Without the first, which is the `Step`."""
    return list(inspect.signature(function).parameters.values())[1:]


def arguments(function: Callable[..., Any]) -> dict[str, Argument]:
    hints, found = get_type_hints(function), {}
    for parameter in parameters(function):
        hint = hints.get(parameter.name, str)
        members = set(get_args(hint)) if get_origin(hint) in (UnionType, Union) else set()
        if is_optional := NoneType in members and len(members) == 2:
            [hint] = members - {NoneType}
        if get_origin(hint) in (list, dict) and not _is_json(hint):
            hint = get_origin(hint)  # what it holds has no plain schema, and so is passed on unchecked
        if not _is_json(hint) or hint is Any:
            raise InvalidInputError(
                f"`{parameter.name}` of {function.__name__} has a type that JSON lacks.",
                "use one of str, int, float, bool, list, dict or Literal, perhaps with `| None`",
            )
        found[parameter.name] = _argument(hint, required=parameter.default is parameter.empty and not is_optional)
    return found


def _is_json(hint: Any) -> bool:
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Literal:
        return type(inner[0]) in _SCALARS
    if origin is list:
        return all(map(_is_json, inner))
    if origin is dict:
        return not inner or (inner[0] is str and _is_json(inner[-1]))
    return hint in (*_SCALARS, list, dict, Any)


def _argument(hint: Any, *, required: bool) -> Argument:
    if get_origin(hint) is Literal:
        choices = get_args(hint)
        return Argument(TypeAdapter(type(choices[0])).json_schema()["type"], required=required, choices=choices)
    adapter = TypeAdapter(hint)
    schema = adapter.json_schema()
    # Some hosts refuse a part of a schema that has no type.
    inner = {name: part for name, part in schema.items() if isinstance(part, dict) and "type" in part}
    return Argument(
        schema["type"],
        required=required,
        may_be_empty=hint is str,
        more=inner,
        validate=adapter.validate_python if inner else None,
    )
