"""The layout that docs/architecture.md describes. Imports inside functions count like any other."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter

from support import ROOT

# From the bottom up. A part may import from its own floor and from those below it.
FLOORS = [
    "errors types base",
    "contact custody",
    "ledger",
    "store",
    "masking policy search",
    "context",
    "memories conversations curation graph workflows sync transfer",
    "operations",
    "api internal __init__",
    "server page workflow",
    "resident",
    "vault_cli",
]
FLOOR_OF = {part: number for number, parts in enumerate(FLOORS) for part in parts.split()}
EDGES = {"server", "page", "workflow", "resident", "vault_cli"}
OPEN_TO_THE_EDGES = {"__init__", "api", "internal", "errors", "types", "base", "contact", "masking", *EDGES}


def module_name(path):
    first, *rest = path.relative_to(ROOT).with_suffix("").parts
    return ".".join(["vault_cli" if first == "cli" else first, *rest]).removesuffix(".__init__")


PATHS = {module_name(path): path for folder in ("vault", "cli") for path in (ROOT / folder).rglob("*.py")}
SOURCES = {name: path.read_text(encoding="utf-8") for name, path in PATHS.items()}
NODES = {name: list(ast.walk(ast.parse(source))) for name, source in SOURCES.items()}


def package_of(module):
    return module if PATHS[module].name == "__init__.py" else module.rpartition(".")[0]


def part_of(module):
    """The package or loose module directly under `vault`."""
    first, second, *_ = [*module.split("."), "__init__"]
    return second if first == "vault" else first


def imported_by(module):
    names = []
    for node in NODES[module]:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            anchor = package_of(module).rsplit(".", node.level - 1)[0] if node.level else None
            origin = ".".join(filter(None, [anchor, node.module]))
            names += [f"{origin}.{alias.name}" if f"{origin}.{alias.name}" in PATHS else origin for alias in node.names]
    return {name for name in names if name in PATHS}


IMPORTS = {module: imported_by(module) for module in PATHS}


def require_no_circle(group_of):
    graph = defaultdict(set)
    for module, imported in IMPORTS.items():
        graph[group_of(module)] |= set(map(group_of, imported)) - {group_of(module)}
    assert any(graph.values())
    TopologicalSorter(graph).prepare()


def test_imports_never_point_to_a_higher_floor():
    upward = [
        (module, other)
        for module, imported in IMPORTS.items()
        for other in imported
        if FLOOR_OF[part_of(other)] > FLOOR_OF[part_of(module)]
    ]
    assert upward == []


def test_no_modules_import_each_other():
    require_no_circle(lambda module: module)


def test_no_parts_import_each_other():
    require_no_circle(part_of)


def test_no_nested_packages_import_each_other():
    """A module that lies beside packages stands for itself: it may be what they share, or what joins them."""
    has_packages = {package_of(module).rpartition(".")[0] for module in PATHS}
    require_no_circle(lambda module: module if package_of(module) in has_packages else package_of(module))


def test_the_edges_reach_the_vault_only_through_its_front():
    for module in PATHS:
        if part_of(module) in EDGES:
            imported = IMPORTS[module] - {"vault.workflows.step", "vault.workflows.definition"}  # they need no vault
            assert set(map(part_of, imported)) <= OPEN_TO_THE_EDGES, module


def test_no_module_uses_a_private_name_of_another():
    for module, nodes in NODES.items():
        attributes = [node for node in nodes if isinstance(node, ast.Attribute) and re.match("_[^_]", node.attr)]
        own = {node.attr for node in attributes if ast.unparse(node.value) == "self"}
        own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        from_python = {"_exit", "_fields", "_asdict", "_replace"}
        assert {node.attr for node in attributes} <= own | from_python, module
        imported = [alias.name for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names]
        assert [name for name in imported if name.startswith("_")] == [], module


def test_at_most_eight_modules_lie_loose():
    assert len(list((ROOT / "vault").glob("*.py"))) <= 8


def test_each_module_of_the_library_and_each_class_has_a_name_of_its_own():
    homes = defaultdict(list)
    for module, nodes in NODES.items():
        if module.startswith("vault.") and PATHS[module].name != "__init__.py":
            homes[PATHS[module].name].append(module)
        for node in nodes:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_the_map_names_every_file_of_the_library_and_the_command():
    rows = re.findall(r"(?m)^\| `((?:vault|cli)/[\w/]*)` \|(.*)", (ROOT / "docs/architecture.md").read_text("utf-8"))
    mapped = {folder + name for folder, row in rows for name in re.findall(r"`(\w+\.py)`", row)}
    files = {path.relative_to(ROOT).as_posix() for path in PATHS.values() if not path.name.startswith("__")}
    assert mapped == files
