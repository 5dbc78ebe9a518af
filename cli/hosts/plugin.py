"""Our plugin for opencode, which has no hooks of the usual kind. Its script calls `memseal hook` as other hosts do."""

import json
import re
from contextlib import suppress
from importlib import resources

from . import hook_entries
from .config import Values
from .entry import Launch
from .host_file import HostFile

_START = re.compile(r"^const memseal = (\{.*\})$", re.MULTILINE)


class Plugin(HostFile):
    def find(self) -> Values:
        """How it starts memseal, in the shape of a hook."""
        with suppress(ValueError, RecursionError):
            if (found := _START.search(self._text)) and hook_entries.command(start := json.loads(found[1])):
                return {("memseal",): start}
        return {}

    def add(self, host: str, launch: Launch) -> None:
        if self._text.strip() and not self.find():
            raise self.refusal("memseal did not write it", "give it another name, then try again")
        program, *first = launch.program
        start = {"command": program, "args": [*first, "hook", *hook_entries.options(host, launch)]}
        script = resources.files(__package__).joinpath("plugin.js").read_text(encoding="utf-8")
        self._text = _START.sub(lambda _: f"const memseal = {json.dumps(start)}", script)

    def remove(self, _: Values) -> None:
        self._text = ""
        self.discard()
