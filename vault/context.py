"""What every operation is given: the vault's parts, and who is asking."""

import threading
from dataclasses import dataclass, field
from functools import cached_property

from vault import masking
from vault.base import inputs, repository
from vault.base.settings import Settings
from vault.search.embedding.loader import Loader
from vault.store.store import Store


@dataclass
class Context:
    settings: Settings
    store: Store
    models: Loader
    client: str = "python"
    # An agent, unlike the owner, is held to the policy and to its own project and the global scope.
    agent: bool = False
    # It may change nothing outside its project, not even global memories.
    confined: bool = False
    # These two wake a server's background distilling.
    observed: threading.Event = field(default_factory=threading.Event)
    distil_asked: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def project(self) -> str:
        """As it was named or found, before any renaming. Empty where there is none."""
        name = self.settings.project or repository.project_of(self.settings.directory)
        return project_name(name) if name else ""

    @property
    def download_wait(self) -> float | None:
        return 0 if self.settings.hurried else 15 if self.settings.serving else None


def project_name(name: object) -> str:
    return masking.mask(inputs.text("project's name", name, inputs.MAX_NOTE).strip()).text
