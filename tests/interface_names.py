"""What can be called, and with which arguments: in Python, on the command line, over MCP and over HTTP."""

import dataclasses
import importlib
import importlib.metadata
import inspect
import json
from contextlib import AbstractContextManager

import httpx2
from interface_scenario import data_of, every_server_option, run_command, tool_groups
from support import Server, http_post, http_server, run

from vault import MemsealError, Vault

# The other public classes are results and errors, whose methods are those of `dict` or `Exception`.
CLASSES_WITH_METHODS = ("Vault", "Workflow", "Step")
# `Vault.open` makes the one, and the server makes the other.
CLASSES_WITH_NO_PUBLIC_CONSTRUCTOR = ("Vault", "Step")


def requires(subject, names):
    """One line for all that is required, so that a new required argument makes it untrue."""
    names = sorted(names)
    return f"{subject}: requires only {', '.join(names)}" if names else f"{subject}: requires nothing"


def of_modules(module_names):
    for module in map(importlib.import_module, module_names):
        for name in _exports(module):
            yield f"module {module.__name__}: exports {name}"
            exported = getattr(module, name)
            if inspect.isclass(exported):
                yield from _of_class(name, exported)
            elif inspect.isfunction(exported):
                yield from _of_parameters(f"function {name}", _parameters(exported))


def _exports(module):
    classes = inspect.getmembers(module, inspect.isclass)
    own_classes = [name for name, each in classes if each.__module__ == module.__name__]
    return [name for name in getattr(module, "__all__", own_classes) if not name.startswith("_")]


def _of_class(name, cls):
    if issubclass(cls, MemsealError):
        yield from _of_error(f"error {name}", cls)
    elif dataclasses.is_dataclass(cls):
        fields = [field.name for field in dataclasses.fields(cls) if not field.name.startswith("_")]
        yield from (f"class {name}: attribute {field}" for field in fields)
        # The order of the fields matters only to the constructor, so its parameters are what holds it.
        yield from _of_parameters(f"class {name}", _parameters(cls.__init__)[1:])
    elif name in CLASSES_WITH_METHODS:
        yield from _of_members(name, cls)
        if name not in CLASSES_WITH_NO_PUBLIC_CONSTRUCTOR:
            yield from _of_parameters(f"class {name}", _parameters(cls))
        if issubclass(cls, AbstractContextManager):
            yield f"class {name}: works in a with statement"


def _of_error(subject, cls):
    yield f"{subject}: code {cls.code}"
    yield f"{subject}: exit status {cls.status}"
    for base in cls.__mro__[1:]:
        if issubclass(base, Exception) and not base.__name__.startswith("_"):
            yield f"{subject}: is caught as {base.__name__}"
    yield from _of_parameters(subject, _parameters(cls))
    if cls is MemsealError:
        attributes = vars(cls("A cause.", "a remedy"))
        yield from (f"{subject}: attribute {name}" for name in attributes if not name.startswith("_"))


def _of_members(class_name, cls):
    for name in [name for name in dir(cls) if not name.startswith("_")]:
        member = getattr(cls, name)
        if not callable(member):
            yield f"class {class_name}: attribute {name}"
            continue
        subject, parameters = f"method {class_name}.{name}", _parameters(member)
        if isinstance(inspect.getattr_static(cls, name), classmethod | staticmethod):
            yield f"{subject}: needs no instance"
        else:
            parameters = parameters[1:]  # by position, since a wrapped method may not call it `self`
        yield from _of_parameters(subject, parameters)


def _parameters(function):
    return list(inspect.signature(function).parameters.values())


def _of_parameters(subject, parameters):
    """A keyword-only parameter is one that has no line for its position."""
    required = []
    for position, parameter in enumerate(parameters, 1):
        if parameter.kind is parameter.VAR_POSITIONAL:
            yield f"{subject}: takes any number of arguments from position {position}"
        elif parameter.kind is parameter.VAR_KEYWORD:
            yield f"{subject}: takes any keyword"
        elif parameter.default is parameter.empty:
            required.append(parameter.name)
            yield from _of_passing(subject, parameter, position)
        elif not parameter.name.startswith("_"):
            yield f"{subject}: parameter {parameter.name} defaults to {parameter.default!r}"
            yield from _of_passing(subject, parameter, position)
    yield requires(subject, required)


def _of_passing(subject, parameter, position):
    if parameter.kind is not parameter.KEYWORD_ONLY:
        yield f"{subject}: parameter {parameter.name} at position {position}"
    if parameter.kind is not parameter.POSITIONAL_ONLY:
        yield f"{subject}: parameter {parameter.name} by keyword"


def of_commands():
    for script in importlib.metadata.distribution("memseal").entry_points.select(group="console_scripts"):
        yield f"entry {script.name}: runs {script.value}"
    if run("--version").returncode == 0:
        yield "entry python -m vault_cli: runs memseal"
    # The tree leaves these two out.
    yield from (f"command memseal: flag {flag}" for flag in ("-h", "--help") if run_command(flag)["ok"])
    yield from _of_command("command memseal", data_of("help"))


def _of_command(subject, command):
    for position, argument in enumerate(command["arguments"], 1):
        yield f"{subject}: argument {position} is {argument['names'][0]}"
    for option in command["options"]:
        yield from (f"{subject}: flag {spelling}" for spelling in option["names"])
    required = [each["names"] for each in [*command["arguments"], *command["options"]] if each["required"]]
    # A flag goes by its first long spelling, which a new short one does not displace.
    yield requires(subject, [min(names, key=lambda name: not name.startswith("--")) for names in required])
    for child in command["commands"]:
        yield from _of_command(f"{subject} {child['name']}", child)


def of_servers():
    for options in [[], *(["--tools", group] for group in tool_groups())]:
        subject = " ".join(["server memseal serve", *options])
        with Server(*options) as server:
            yield from (f"{subject}: offers {tool['name']}" for tool in server.tools())
            resources = server.request("resources/list")["result"]["resources"]
            yield from (f"{subject}: lists {resource['uri']}" for resource in resources)
    with Server(*every_server_option()) as server:
        for tool in server.tools():
            yield from _of_tool(f"tool {tool['name']}", tool["inputSchema"])


def _of_tool(subject, schema):
    for name, argument in schema["properties"].items():
        json_type = argument["type"]
        if "items" in argument:
            json_type += f" of {argument['items']['type']}"
        if "enum" in argument:
            yield from (f"{subject}: argument {name} takes the {json_type} {json.dumps(c)}" for c in argument["enum"])
        else:
            yield f"{subject}: argument {name} takes any {json_type}"
    yield requires(subject, schema.get("required", []))


def of_http():
    """A server does not list its headers, so each is tried, and has its line if it has its effect."""
    with Vault.open() as vault:
        tokens = [vault.create_token()["token"] for _ in range(5)]

    # Each request has a token of its own, so that the lowest rate turns away only the one that is meant to be.
    with http_server("--tools", "curation", "--rate", 1) as url, httpx2.Client(trust_env=False, timeout=60) as http:
        subject = f"http POST {httpx2.URL(url).path}"

        def project_seen(query="", headers=None):
            response = http_post(http, url + query, tokens.pop(), "tools/call", {"name": "memory_status"}, headers)
            return response.raise_for_status().json()["result"]["structuredContent"]["project"]

        if http_post(http, url, tokens.pop(), "tools/list").is_success:
            yield f"{subject}: header Authorization takes a Bearer token"
        for header in ("Memseal-Project", "Memseal-Default-Project"):
            if project_seen(headers={header: "tea%20room"}) == "tea room":
                yield f"{subject}: header {header} names the project, percent-encoded"
        if project_seen(query="?project=tea") == "tea":
            yield f"{subject}: query parameter project names the project"

        refusal = http_post(http, url, "not-a-token", "tools/list")
        if "WWW-Authenticate" in refusal.headers:
            yield f"{subject}: a wrong token gets {refusal.status_code} with header WWW-Authenticate"
        responses = (http_post(http, url, tokens[0], "tools/list") for _ in range(20))
        refusal = next(response for response in responses if not response.is_success)
        if "Retry-After" in refusal.headers:
            yield f"{subject}: too many requests get {refusal.status_code} with header Retry-After"
