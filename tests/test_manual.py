"""The manual names all that there is, and what it shows still runs."""

import inspect
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import MEMSEAL, ROOT, command_line, data, posix_only, program

import vault
from vault import errors
from vault.policy import Policy
from vault.server import conversation_tools, groups, memory_tools

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[page])


def row_with(page, words):
    return "\n".join(line for line in PAGES[page].splitlines() if re.search(rf"`{words}[` ]", line))


@pytest.fixture
def commands():
    def walk(command, path):
        yield path, command
        for child in command["commands"]:
            yield from walk(child, f"{path} {child['name']}")

    return dict(walk(data("help"), "memseal"))


def test_every_command_and_option_is_in_the_reference(commands):
    for path, command in commands.items():
        assert f"`{path}" in PAGES["docs/cli.md"]
        text = PAGES["docs/cli.md"] if path in ("memseal", "memseal serve") else row_with("docs/cli.md", path)
        for option in command["options"]:
            assert any(re.search(rf"{name}[` ]", text) for name in option["names"]), (path, option)


def test_every_tool_argument_and_resource_is_in_the_reference():
    for tool in [
        *memory_tools.tools(),
        *conversation_tools.TOOLS,
        *(tool for group in groups.GROUPS.values() for tool in group),
    ]:
        row = row_with("docs/mcp.md", tool.name)
        assert row, tool.name
        assert not [name for name in tool.arguments if f"`{name}`" not in row], tool.name
    assert all(resource.uri in PAGES["docs/mcp.md"] for resource in [*memory_tools.RESOURCES, *groups.STATE_RESOURCES])


def test_every_setting_error_and_public_name_is_in_the_reference():
    source = "".join(
        path.read_text(encoding="utf-8") for folder in ("vault", "cli") for path in (ROOT / folder).rglob("*.py")
    )
    assert not [
        name for name in re.findall(r"(?:MEM|SOV)SEAL_[A-Z_]+", source) if f"`{name}`" not in PAGES["docs/cli.md"]
    ]
    assert not [name for name in Policy.__dataclass_fields__ if f"| `{name}` |" not in PAGES["docs/learning.md"]]
    for _, error in inspect.getmembers(errors, inspect.isclass):
        assert f"| `{error.code}` | {error.status} |" in PAGES["docs/cli.md"]
    public = [*vault.__all__, *(name for name in vars(vault.Vault) if not name.startswith("_"))]
    assert not [name for name in public if not re.search(rf"[`.]{name}[`(]", PAGES["docs/python.md"])]


def test_every_promise_names_tests_that_exist():
    tests = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").glob("test_*.py"))
    promises = re.findall(r"(?m)^\| \d+ \|.*", PAGES["SECURITY.md"])
    assert len(promises) > 10
    for promise in promises:
        named = re.findall(r"test_\w+", promise)
        assert named, promise
        assert all(f"def {name}(" in tests for name in named), promise


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            path = ((ROOT / page).parent / target if target else ROOT / page).resolve()
            assert path.exists(), (page, target)
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8")) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                page,
                anchor,
            )


def test_examples_that_cannot_run_here_use_real_commands_and_options(commands):
    shown = [
        line
        for page in PAGES
        for block in blocks(page, "console")
        for line in re.findall(r"(?m)(?:^| )(memseal .*)", block)
    ]
    assert shown
    for line in shown:
        words = shlex.split(line, comments=True)
        command = commands.get(" ".join(words[:3])) or commands[" ".join(words[:2])]
        known = {
            name for each in (command, commands["memseal"]) for option in each["options"] for name in option["names"]
        }
        assert {word for word in words if word.startswith("--")} <= known, line


@posix_only
@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "sh")))
def test_shell_examples_run(page):
    for name, content in re.findall(r"(?s)Save this as `(.*?)`:\n\n```\w+\n(.*?)```", PAGES[page]):
        Path(name).write_text(content, encoding="utf-8")
    afresh, usual = shlex.join(MEMSEAL), shlex.join(command_line([], os.environ))
    function = f'memseal() {{ case $1 in hook | serve) {afresh} "$@" ;; *) {usual} "$@" ;; esac; }}'
    script = "\n".join([function, *blocks(page, "sh")])
    done = subprocess.run([program("bash"), "-euo", "pipefail", "-c", script], input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_python_example_runs():
    [example] = blocks("docs/python.md", "python")
    assert subprocess.check_output([sys.executable, "-c", example], text=True) == "Releases go out on Thursdays\n"
