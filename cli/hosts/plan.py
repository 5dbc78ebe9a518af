"""What connecting or disconnecting a host would change. Nothing here writes a file."""

import json
import sys
from collections.abc import Iterator
from functools import cache, cached_property

from vault import masking

from . import entry, hook_entries, trust
from .config import Config, Keys, Values
from .host_file import HostFile
from .plugin import Plugin
from .table import Host

_Part = tuple[Config | Plugin, Values]
_SHOWN = {"type", "command", "args", "bash", "powershell", "timeoutSec", *entry.NOT_SECRET, *trust.NOT_SECRET}


class Plan:
    """Entry, hooks and trust may share a file. So each file is opened once, and every step adds to its change."""

    def __init__(self, host: Host, platform: str = sys.platform) -> None:
        self._host, self._platform = host, platform
        self._open = cache(Config)
        # Made from our own settings and not from the files' lines, which hold other servers' secrets.
        self.differences: dict[HostFile, list[str]] = {}

    @cached_property
    def entry_files(self) -> list[Config]:
        return [self._open(path) for path in self._host.files(self._platform)]

    @cached_property
    def hook_file(self) -> Config | Plugin:
        path = self._host.hook_file()
        return Plugin(path) if path.suffix == ".js" else self._open(path)

    @cached_property
    def trust_file(self) -> Config:
        return self._open(trust.file(self._host))

    def hooks(self) -> Values:
        file = self.hook_file
        return file.find() if isinstance(file, Plugin) else hook_entries.find(file, self._host.name)

    def trust_in_tools(self) -> Values:
        """The settings by which the host would trust our tools, whether or not they are there."""
        return trust.for_tools(self.trust_file, self._host)

    def trust_in_hooks(self) -> Values:
        """The settings by which the host would trust the hooks that the plan has by now."""
        file = self.hook_file
        return trust.for_hooks(file, self._host) if isinstance(file, Config) else {}

    def missing(self, wanted_trust: Values) -> Values:
        return {keys: value for keys, value in wanted_trust.items() if not self.trust_file.has(keys, value)}

    def add_entries(self, launch: entry.Launch) -> None:
        for config in self.entry_files:
            before = entry.find(config, self._host)
            entry.add(config, self._host, launch)
            self._note(config, before, entry.find(config, self._host))

    def add_hooks(self, launch: entry.Launch) -> None:
        file, before = self.hook_file, self.hooks()
        if isinstance(file, Plugin):
            file.add(self._host.name, launch)
        else:
            hook_entries.add(file, self._host.name, launch, self._platform)
        self._note(file, before, self.hooks())

    def add_trust(self, wanted: Values) -> None:
        for keys, value in self.missing(wanted).items():
            self.trust_file.put(keys, value)
            self._note(self.trust_file, {}, {keys: value})

    def remove_trust(self, unwanted: Values) -> None:
        self._remove(self._granted(unwanted))

    def remove_hooks(self) -> None:
        self._remove_with_hooks([], [])

    def remove_all(self) -> None:
        entries: list[_Part] = [(config, entry.find(config, self._host)) for config in self.entry_files]
        may_be_trusted = trust.can_be_written(self._host) and entry.is_named_in(trust.file(self._host))
        in_tools = self._granted(self.trust_in_tools()) if may_be_trusted else []
        if self._host.has_hooks and entry.is_named_in(self._host.hook_file()):
            self._remove_with_hooks(entries, in_tools)
        else:
            self._remove([*entries, *in_tools])

    def _remove_with_hooks(self, entries: list[_Part], in_tools: list[_Part]) -> None:
        """The user's own hooks that stood after ours move up, and a trust that goes by position must follow them."""
        before = self._places_for_the_users_hooks()
        self._remove([*entries, (self.hook_file, self.hooks()), *in_tools, *self._granted(self.trust_in_hooks())])
        for old, new in zip(before, self._places_for_the_users_hooks(), strict=True):
            if old != new and (noted := self.trust_file.get(old, dict)):
                self.trust_file.move(old, new)
                self._note(self.trust_file, {old: noted}, {new: noted})

    def _places_for_the_users_hooks(self) -> list[Keys]:
        file = self.hook_file
        return trust.places_for_the_users_hooks(file, self._host) if isinstance(file, Config) else []

    def _granted(self, settings: Values) -> list[_Part]:
        missing = self.missing(settings)
        return [(self.trust_file, {keys: value}) for keys, value in settings.items() if keys not in missing]

    def _remove(self, parts: list[_Part]) -> None:
        """All that goes from one file goes in one step, so that it can get its old bytes back."""
        by_file: dict[Config | Plugin, Values] = {}
        for file, settings in parts:
            by_file.setdefault(file, {}).update(settings)
        for file, settings in by_file.items():
            if settings:
                file.remove(settings)
            self._note(file, settings, {})

    def _note(self, file: HostFile, before: Values, after: Values) -> None:
        old, new = list(_lines(before)), list(_lines(after))
        changed = [f"- {line}" for line in old if line not in new] + [f"+ {line}" for line in new if line not in old]
        self.differences.setdefault(file, []).extend(masking.mask(line).text for line in dict.fromkeys(changed))


def _lines(settings: Values) -> Iterator[str]:
    """A line for each setting. One that is not ours may be a secret, so its value is hidden."""
    for keys, value in settings.items():
        if isinstance(value, dict):
            yield from _lines({(*keys, key): inner for key, inner in value.items()})
        else:
            name = next(key for key in reversed(keys) if isinstance(key, str))
            shown = json.dumps(value, ensure_ascii=False, default=str) if name in _SHOWN else "(not shown)"
            yield f"{'.'.join(map(str, keys))} = {shown}"
