"""What connecting or disconnecting a host would change. Nothing here writes a file."""

import json
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from vault import masking

from . import entry, hook_entries
from .config import Config, Keys
from .table import Host

_SHOWN = {"type", "command", "args", *entry.NOT_SECRET}


class Change(NamedTuple):
    config: Config
    before: dict[Keys, Any]
    after: dict[Keys, Any]

    def difference(self) -> list[str]:
        """Made from our own settings and not from the file's lines, which hold other servers' secrets."""
        old, new = list(_lines(self.before)), list(_lines(self.after))
        lines = [f"- {line}" for line in old if line not in new] + [f"+ {line}" for line in new if line not in old]
        return [masking.mask(line).text for line in lines]


def entries(host: Host, launch: entry.Launch | None, platform: str = sys.platform) -> Iterator[Change]:
    """Without `launch`, the entries are removed."""
    for config in map(Config, host.files(platform)):
        before = entry.find(config, host)
        if launch:
            entry.add(config, host, launch)
        else:
            entry.remove(config, host)
        yield Change(config, before, entry.find(config, host))


def hook_settings(launch: entry.Launch | None, platform: str = sys.platform) -> Change:
    """Without `launch`, the hooks are removed."""
    config = Config(hook_entries.file())
    before = hook_entries.find(config)
    if launch:
        hook_entries.add(config, launch, platform)
    else:
        hook_entries.remove(config)
    return Change(config, before, hook_entries.find(config))


def _lines(settings: dict[Keys, Any]) -> Iterator[str]:
    for keys, value in settings.items():
        if isinstance(value, dict):
            yield from _lines({(*keys, key): inner for key, inner in value.items()})
        else:
            shown = json.dumps(value, ensure_ascii=False, default=str) if keys[-1] in _SHOWN else "(not shown)"
            yield f"{'.'.join(map(str, keys))} = {shown}"
