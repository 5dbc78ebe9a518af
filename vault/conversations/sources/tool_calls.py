"""Which of the hosts' tools run a command or change a file, and in which argument they name it."""

import re
import shlex
from typing import Any

from vault.conversations.sources.gathering import Gatherer
from vault.conversations.sources.loose_json import as_object, as_text, as_texts

_SHELLS = {
    *("bash", "powershell", "shell", "shell_command", "local_shell", "exec_command", "container.exec"),
    *("run_shell_command", "run_terminal_cmd"),
}
_EDITORS = {
    *("write", "edit", "multiedit", "notebookedit", "write_file", "replace"),
    *("strreplace", "search_replace", "edit_file", "editnotebook", "delete", "delete_file"),
}
_PATCHERS = {"apply_patch", "applypatch", "patch"}
_PATH_ARGUMENTS = ("file_path", "filePath", "path", "notebook_path", "target_file", "target_notebook")
_PATCH_ARGUMENTS = ("input", "patch", "patchText")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_PATCH = re.compile(r"^\*\*\* Begin Patch\b|(?<=['\"\s])\*\*\* Begin Patch\b")


def note(turns: Gatherer, tool: Any, arguments: Any) -> None:
    name, named = as_text(tool).lower(), as_object(arguments)
    if name in _SHELLS:
        command = _command(named.get("command") or named.get("cmd"))
        if "apply_patch" in command and _PATCH.search(command):
            _note_patch(turns, command)
        else:
            turns.ran(command)
    elif name in _EDITORS:
        turns.changed(next(filter(None, map(named.get, _PATH_ARGUMENTS)), None))
    elif name in _PATCHERS:
        _note_patch(turns, as_text(next(filter(None, map(named.get, _PATCH_ARGUMENTS)), arguments)))
    turns.at_work()


def _note_patch(turns: Gatherer, patch: str) -> None:
    for path in _PATCHED_FILE.findall(patch):
        turns.changed(path)


def _command(given: Any) -> str:
    words = as_texts(given)
    if len(words) == 1 or (len(words) == 3 and words[1].lower() in ("-c", "-lc", "-command")):
        return words[-1]
    return shlex.join(words)
