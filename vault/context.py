"""What every operation is given: the vault's parts, who is asking, and how long they can wait."""

import threading
from dataclasses import dataclass, field
from functools import cached_property

from vault.base import repository
from vault.base.patience import Patience
from vault.base.settings import Settings
from vault.ledger.records import Entry, Fields, Refs
from vault.masking.names import project_name
from vault.policy.access import Caller
from vault.search.embedding.loader import Loader
from vault.store.store import Store
from vault.store.transaction import Transaction


@dataclass
class Context:
    settings: Settings
    store: Store
    models: Loader
    caller: Caller
    patience: Patience
    only_project: str | None = None  # reads see this one alone, or for "" the global scope alone
    # These two wake a server's background distilling.
    observed: threading.Event = field(default_factory=threading.Event)
    distil_asked: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def project(self) -> str:
        """As it was named or found, before any renaming. Empty where there is none."""
        name = self.settings.project or repository.project_of(self.settings.directory)
        return project_name(name) if name else ""

    @cached_property
    def checkout(self) -> repository.Checkout:
        """A project that was named has nothing to do with the folder, so it has no parents and no linked work tree."""
        if self.settings.project:
            return repository.Checkout()
        found = repository.checkout_of(self.settings.directory)
        return found._replace(parents=tuple(map(project_name, found.parents)))

    def append(self, tx: Transaction, type: str, fields: Fields, refs: Refs | None = None) -> Entry:
        """A record that says who wrote it and when."""
        given = {name: value for name, value in fields.items() if value is not None}
        return tx.append(type, {**given, "at": self.settings.now(), "source": self.caller.client}, refs)
