"""What an installation needs, and where it is possible."""

import ast
import runpy
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
REQUIREMENTS = [Requirement(line) for line in PROJECT["dependencies"]]
PLATFORMS = runpy.run_path(str(ROOT / "scripts/platforms.py"))


def imported_from_others():
    names = set()
    for path in [*(ROOT / "vault").rglob("*.py"), *(ROOT / "cli").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - {"vault", "vault_cli", "_typeshed", *sys.stdlib_module_names}


def allows(package, version, **machine):
    applying = [each for each in REQUIREMENTS if not each.marker or each.marker.evaluate(machine)]
    return all(version in each.specifier for each in applying if each.name == package)


def obstacle(python, system, processor, release=(), build="CPython"):
    return PLATFORMS["obstacle"](PLATFORMS["Machine"](python, build, system, processor, release))


def test_every_package_that_is_imported_is_declared():
    extra = map(Requirement, PROJECT["optional-dependencies"]["sentence-transformers"])
    declared = {canonicalize_name(each.name) for each in (*REQUIREMENTS, *extra)}
    providers = packages_distributions()
    undeclared = [
        name
        for name in imported_from_others()
        if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))
    ]
    assert undeclared == []


def test_no_release_is_allowed_that_lacks_a_feature_or_a_wheel_that_we_need():
    intel_mac = {"sys_platform": "darwin", "platform_machine": "x86_64"}
    newer_mac = {"sys_platform": "darwin", "platform_machine": "arm64"}
    assert not allows("huggingface-hub", "1.0.1")
    assert allows("cryptography", "48.0.1", **intel_mac)
    assert not allows("cryptography", "49.0.0", **intel_mac)
    assert allows("cryptography", "49.0.0", **newer_mac)
    assert not allows("google-re2", "1.1.20261208", **newer_mac)


def test_the_script_the_package_and_the_readme_name_the_same_pythons():
    minors = [minor for minor in range(30) if not obstacle((3, minor), "Windows", "win-amd64")]
    assert minors == [minor for minor in range(30) if f"3.{minor}.1" in SpecifierSet(PROJECT["requires-python"])]
    for text in (PLATFORMS["WHERE"], (ROOT / "README.md").read_text("utf-8")):
        assert f"3.{minors[0]} to 3.{minors[-1]}" in text


@pytest.mark.parametrize(
    ("machine", "named"),
    [
        (((3, 11), "Linux", "x86_64", (2, 28)), None),
        (((3, 14), "Linux", "aarch64", (2, 41)), None),
        (((3, 13), "Darwin", "x86_64", (13, 0)), None),
        (((3, 14), "Darwin", "arm64", (14, 0)), None),
        (((3, 12), "Darwin", "x86_64"), None),
        (((3, 15), "Linux", "x86_64", (2, 41)), "Python 3.15"),
        (((3, 14), "Linux", "x86_64", (2, 41), "free-threaded"), "a free-threaded build of Python"),
        (((3, 11), "Linux", "x86_64", (2, 27)), "glibc 2.27"),
        (((3, 11), "Linux", "x86_64"), "Linux without glibc, such as Alpine"),
        (((3, 11), "Linux", "32-bit", (2, 36)), "Linux (32-bit)"),
        (((3, 11), "Darwin", "arm64", (12, 7)), "macOS 12.7"),
        (((3, 14), "Darwin", "arm64", (13, 7)), "Python 3.14 on an Intel Mac or on macOS 13"),
        (((3, 14), "Darwin", "x86_64", (15, 1)), "Python 3.14 on an Intel Mac or on macOS 13"),
        (((3, 12), "Windows", "win-arm64"), "Windows (win-arm64)"),
        (((3, 12), "FreeBSD", "amd64"), "FreeBSD (amd64)"),
    ],
)
def test_the_script_knows_where_there_are_wheels(machine, named):
    assert obstacle(*machine) == named


def test_the_script_accepts_this_machine_and_stops_on_another_before_it_installs_anything():
    assert PLATFORMS["obstacle"](PLATFORMS["this_machine"]()) is None
    shutil.copytree(ROOT / "scripts", "scripts")
    as_python_3_15 = "import runpy, sys; sys.version_info = (3, 15, 0); sys.path.insert(0, 'scripts');"
    command = [sys.executable, "-c", f"{as_python_3_15} runpy.run_path('scripts/run.py', run_name='__main__')", "demo"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("memseal does not install with Python 3.15.\nhelp: use CPython 3.11")
    assert not Path(".venv").exists()


@pytest.mark.parametrize("name", ["run.py", "platforms.py"])
def test_the_script_has_no_syntax_that_an_old_python_stumbles_over(name):
    tree = ast.parse((ROOT / "scripts" / name).read_text("ascii"), feature_version=(3, 4))
    assert [node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr | ast.Starred)] == []
