"""Which of the hosts' tools run a command or change a file, and in which argument they name it."""

import re
import shlex
from typing import Any

from vault.conversations.sources.gathering import CHANGE, COMMAND, Piece
from vault.conversations.sources.loose_json import as_object, as_text, as_texts

_SHELLS = {
    *("bash", "powershell", "shell", "shell_command", "exec_command", "container.exec"),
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


def deeds(tool: Any, arguments: Any, call: Any = "") -> list[Piece]:
    """Empty for a tool that only reads."""
    name, named = as_text(tool).lower(), as_object(arguments)
    if name in _SHELLS:
        command = _command(named.get("command") or named.get("cmd"))
        paths = _PATCHED_FILE.findall(command) if "apply_patch" in command.partition("\n")[0] else []
        if not paths:
            return [Piece(COMMAND, command, as_text(call))]
    elif name in _PATCHERS:
        paths = _PATCHED_FILE.findall(as_text(next(filter(None, map(named.get, _PATCH_ARGUMENTS)), arguments)))
    else:
        paths = list(filter(None, map(named.get, _PATH_ARGUMENTS)))[:1] if name in _EDITORS else []
    return [Piece(CHANGE, as_text(path), as_text(call)) for path in paths]


def _command(given: Any) -> str:
    words = as_texts(given)
    if len(words) == 1 or (len(words) == 3 and words[1].lower() in ("-c", "-lc", "-command")):
        return words[-1]
    return shlex.join(words)
