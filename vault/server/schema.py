"""A tool as data: its plain JSON schema, and a lenient but exact reading of the arguments that models send."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from vault import masking
from vault.base import inputs
from vault.base.replies import Reply, as_reply
from vault.errors import InvalidInputError

_TYPES: dict[str, type | tuple[type, ...]] = {
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}
_ADDED_BY_HOSTS = {"wait_for_previous"}  # Gemini CLI adds it to every tool's schema for its own use, and passes it on


@dataclass(frozen=True)
class Argument:
    type: str = "string"  # or "json": any value, offered as a string since some hosts refuse a schema with no type
    description: str = ""
    required: bool = False
    choices: Sequence[str] = ()
    parameter: str = ""  # its name in Python, where that differs
    listed: bool = True  # an unlisted one is still read, so that its refusal can say why
    may_be_empty: bool = False  # models often send "" for an argument that they mean to leave out
    more: dict[str, Any] = field(default_factory=dict)
    validate: Callable[[Any], Any] | None = None  # checks what a list or an object holds, and raises ValueError

    def schema(self) -> dict[str, Any]:
        items = {"type": "string"} if self.type == "array" else None
        keywords = {"description": self.description, "enum": list(self.choices), "items": items}
        return {
            "type": "string" if self.type == "json" else self.type,
            **{name: value for name, value in keywords.items() if value},
            **self.more,
        }

    def read(self, name: str, value: Any) -> Any:
        if isinstance(value, str) and self.type != "string":
            value = self._from_text(value.strip())
        if self.type == "json":
            return value
        if self.choices:
            spellings = {str(choice).lower(): choice for choice in self.choices}
            return spellings[inputs.choice(name, str(value), list(spellings))]
        if self.type == "integer" and isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, _TYPES[self.type]) or isinstance(value, bool) != (self.type == "boolean"):
            raise InvalidInputError(f"`{name}` has the wrong type.", f"give a JSON {self.type}")
        if isinstance(value, list) and (item := self.more.get("items")):
            value = [Argument(item["type"], choices=item.get("enum", ())).read(name, each) for each in value]
        try:
            return self.validate(value) if self.validate else value
        except ValueError:  # its message quotes the value
            help = f"follow this schema: {json.dumps(self.schema())}"
            raise InvalidInputError(f"`{name}` holds a value of the wrong type.", help) from None

    def _from_text(self, text: str) -> Any:
        if self.type != "array" or text.startswith("["):
            with suppress(ValueError, RecursionError):
                value = json.loads(text.lower() if self.type == "boolean" else text)
                # Where any value will do, a version such as 1.10 or a hash such as 123e45 stays text.
                return text if self.type == "json" and isinstance(value, float) and repr(value) != text else value
        return [item.strip() for item in text.split(",") if item.strip()] if self.type == "array" else text


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    run: Callable[..., Any]  # takes the caller's vault, then the arguments by name
    arguments: dict[str, Argument] = field(default_factory=dict)
    read_only: bool = False
    destructive: bool = False
    always_load: bool = False  # Claude Code otherwise hides a tool until the model searches for it

    def listing(self) -> dict[str, Any]:
        schema = {
            "type": "object",
            "properties": {name: argument.schema() for name, argument in self.arguments.items() if argument.listed},
            "additionalProperties": False,
        }
        if required := [name for name, argument in self.arguments.items() if argument.required]:
            schema["required"] = required
        hints = {"readOnlyHint": self.read_only, "destructiveHint": self.destructive, "openWorldHint": False}
        meta = {"_meta": {"anthropic/alwaysLoad": True}} if self.always_load else {}
        return {"name": self.name, "description": self.description, "inputSchema": schema, "annotations": hints, **meta}

    def reply_to(self, caller: object, given: dict[str, Any]) -> Reply:
        reply: Reply = as_reply(self.run(caller, **self.read(given)))
        return reply

    def read(self, given: dict[str, Any]) -> dict[str, Any]:
        for name in given.keys() - self.arguments.keys() - _ADDED_BY_HOSTS:
            close = "".join(f"did you mean `{match}`? " for match in get_close_matches(name[:64], self.arguments, 1))
            raise InvalidInputError(
                f"{self.name} has no argument {quotable(name)}.",
                f"{close}it takes: {', '.join(self.arguments) or 'none'}",
            )
        values = {}
        for name, argument in self.arguments.items():
            value = given.get(name)
            if value is not None and (value != "" or argument.required or argument.may_be_empty):
                values[argument.parameter or name] = argument.read(name, value)
            elif argument.required:
                raise InvalidInputError(f"{self.name} needs `{name}`.", f"call it again with `{name}`")
        return values


def quotable(name: str) -> str:
    """A name from the caller, if it looks like one and not like text that went to the wrong place."""
    return f"`{masking.mask(name).text}`" if re.fullmatch(r"[\w:/.-]{1,64}", name) else "of that name"
