"""An application's function as a tool's arguments. pydantic derives their schemas from the type hints, and checks."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from vault.errors import InvalidInputError
from vault.server.schema import Argument

_IN_JSON = (str, int, float, bool, list, dict, Literal)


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
        if (get_origin(hint) or hint) not in _IN_JSON:
            raise InvalidInputError(
                f"`{parameter.name}` of {function.__name__} has a type that JSON lacks.",
                "use one of str, int, float, bool, list, dict or Literal, perhaps with `| None`",
            )
        found[parameter.name] = _argument(hint, required=parameter.default is parameter.empty and not is_optional)
    return found


def _argument(hint: Any, *, required: bool) -> Argument:
    adapter = _adapter(hint)
    schema = adapter.json_schema()

    def is_valid(value: Any) -> bool:
        try:
            adapter.validate_json(json.dumps(value), strict=True)
        except ValidationError:
            return False
        return True

    # Some hosts refuse a part of a schema that has no type.
    parts = {name: schema.get(name) for name in ("items", "additionalProperties")}
    return Argument(
        schema.get("type", "string"),
        required=required,
        choices=get_args(hint) if get_origin(hint) is Literal else (),
        may_be_empty=hint is str,
        more={name: part for name, part in parts.items() if isinstance(part, dict) and "type" in part},
        is_valid=is_valid,
    )


def _adapter(hint: Any) -> TypeAdapter[Any]:
    """A list or dict of the application's own classes is taken as any list or dict."""
    with suppress(PydanticUserError):
        adapter: TypeAdapter[Any] = TypeAdapter(hint)
        if "$defs" not in adapter.json_schema():
            return adapter
    return TypeAdapter(get_origin(hint))
