import json
import subprocess
import sys

import pytest
from support import MEMSEAL, commands_with, data, everything, failure, on_terminal, posix_only, run

import vault as memseal


def test_global_options_work_before_and_after_the_command():
    assert run("--home", "v", "store", "--project=p", "--", "--json").returncode == 0
    [memory] = json.loads(run("--project", "p", "recall", "json", "--home=v", "--json").stdout)["data"]["memories"]
    assert (memory["text"], memory["scope"]) == ("--json", "project")


@pytest.mark.parametrize(
    "arguments",
    [["nonsense"], ["store"], ["recall", "x", "-k", "many"], ["status", "--home"], ["key"], ["help", "nonsense"]],
)
def test_usage_errors_are_json_too(arguments):
    error = failure(*arguments)
    assert (error["code"], error["status"]) == ("usage", 2)


@pytest.mark.parametrize("arguments", [["store", "my", "private", "words"], ["store", "--private words here"]])
def test_misplaced_text_is_not_repeated_in_an_error(arguments):
    done = run(*arguments)
    assert done.returncode == 2
    assert done.stdout == ""
    assert "help:" in done.stderr
    assert "private" not in done.stderr


@posix_only
def test_text_is_utf8_whatever_the_locale(vault):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii"}
    run("store", "-", stdin="Zoé 喜欢 🎉\n", env=env)
    run("store", "Łódź", env=env)
    assert everything(vault) == ["Zoé 喜欢 🎉", "Łódź"]
    assert "Zoé 喜欢 🎉" in run("recall", "喜欢", env=env).stdout
    assert failure("store", "-", stdin="caf\udce9", errors="surrogateescape")["code"] == "invalid_input"


@posix_only
def test_stored_text_cannot_steer_a_terminal(vault):
    id = vault.store("evil \x1b]0;title\x07 \x9b2J [bold]x[/bold]", tags=["\x1b]0;t"], evidence="\x1b]0;e").id
    for arguments in (["recall", "evil"], ["list"], ["why", id], ["mind"], ["export"], ["forget", id]):
        shown = on_terminal(*arguments)
        assert "[bold]x[/bold]" in shown
        assert not any(code in shown for code in ("\x1b]", "\x07", "\x9b"))


@posix_only
def test_init_on_a_terminal_shows_the_code_and_a_question_can_be_declined(vault):
    shown = on_terminal("init")
    code = vault.recovery_code()["code"]
    assert code in shown
    assert "Cancelled" in on_terminal("key", "rotate", answers=[("y/N", "n\n")])
    assert vault.recovery_code()["code"] == code


@pytest.mark.parametrize("command", ["mind", "status"])
def test_light_commands_load_neither_mcp_nor_a_model(vault, command):
    vault.store("A fact")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *MEMSEAL[1:], command], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "sqlcipher3" in loaded
    assert not loaded & {"mcp", "onnxruntime", "tokenizers", "numpy", "torch", "dateparser"}


def test_a_command_that_is_not_preloaded_says_the_same_and_nothing_as_python_ends(vault):
    vault.store("A fact")
    vault.recovery_code()
    for arguments in (["--project", "p", "store", "A fact about p"], ["verify"], ["export"], ["why", "ffffffff"]):
        afresh = subprocess.run([*MEMSEAL, *arguments], input="", capture_output=True, encoding="utf-8")
        forked = run(*arguments)
        assert (afresh.returncode, afresh.stderr) == (forked.returncode, forked.stderr)
        assert bool(afresh.stdout) == bool(forked.stdout) == (afresh.returncode == 0)


def test_help_version_and_completion():
    tree = {command["name"]: command for command in data("help")["commands"]}
    assert [each["name"] for each in tree["key"]["commands"]] == ["recovery", "recover", "move", "rotate"]
    assert data("store", "--help") == tree["store"]
    assert "--supersedes" in run("help", "store").stdout
    assert data("key", "rotate", "-h")["name"] == "rotate"
    assert data("store", "--", "--help")["success"]
    assert run("--version").stdout == f"memseal {memseal.__version__}\n"
    completing = {"_MEMSEAL_COMPLETE": "complete_bash", "COMP_WORDS": "memseal reca", "COMP_CWORD": "1"}
    assert run(env=completing).stdout.split() == ["recall"]


@posix_only
def test_doctor_checks_everything_and_says_how_to_mend(vault, home):
    vault.store("A fact")
    vault.recovery_code()
    checks = {each["name"]: each["status"] for each in data("doctor")["checks"]}
    assert checks == dict.fromkeys(["custody", "permissions", "cipher", "model", "handshake", "resident"], "ok")
    (home / "vault.db").chmod(0o644)
    error = failure("doctor")
    assert error["code"] == "unhealthy"
    assert "chmod" in error["help"]


def test_the_demo_runs_a_real_server_and_leaves_nothing(user_home, tmp_path):
    shown = data(
        "demo", env={"MEMSEAL_CUSTODY": None, "MEMSEAL_HOME": str(user_home / "mine"), "TMPDIR": str(tmp_path)}
    )
    assert "[REDACTED:github-token]" in shown["masked"]
    assert "Thursdays" in shown["found"]
    assert "froze the clock" in shown["conversation"]["assistant"]
    assert "Core Mind State" in shown["briefing"]
    assert shown["file"]["words_found"] == 0
    assert not commands_with(str(tmp_path))
    assert list(user_home.iterdir()) == []


def test_import_reads_standard_input():
    assert data("import", "-", stdin='{"text": "From a pipe"}\n')["imported"] == 1


def test_an_empty_result_points_to_other_projects(say, no_model):
    for command in (["recall", "tea"], ["list"]):
        assert "--all-projects" in say(*command).out
        assert "--all-projects" not in say(*command, "--all-projects").out


def test_status_names_the_command_that_is_due(vault, say, no_model):
    assert "memseal install" in say("status").out
    vault.store("A fact")
    vault.recovery_code()
    assert "memseal reembed" in say("status").out


def test_a_file_that_cannot_be_written_goes_by_the_name_that_was_given(vault, say, tmp_path):
    vault.init()
    (tmp_path / "file").touch()
    for target in (tmp_path / "missing" / "x", tmp_path / "file" / "x"):
        assert f"{target}:" in say("backup", target).err


def test_link_says_that_the_device_is_linked(vault, say, monkeypatch):
    vault.init()
    vault.sync("replica")
    monkeypatch.setattr("getpass.getpass", lambda prompt: vault.recovery_code()["code"])
    assert "is now linked" in say("link", "replica", "--home", "second", typed="").out


def test_help_shows_no_type_beside_a_flag(say):
    for command in ([], ["recall"], ["key", "rotate"]):
        assert "bool" not in say(*command, "--help").out
