"""The user's words in a turn, as something to learn from."""

from dataclasses import dataclass

from vault import policy
from vault.base import inputs, times
from vault.base.vocabulary import PERSONAL_CHATS, SENSITIVITIES
from vault.conversations.turns import TurnRow
from vault.curation.observations import Source
from vault.memories import fold
from vault.store.transaction import Transaction

TURN = "turn"  # the `source` of a turn that is cited


@dataclass(frozen=True)
class Spoken(Source):
    created: int
    host: str
    has_reply: bool = False  # its text goes on with the assistant's

    @property
    def is_trusted(self) -> bool:
        """A preference from a personal chat would reach every agent, so that is for the owner to decide."""
        return not (self.has_reply or inputs.seems_pasted(self.text) or self.host in PERSONAL_CHATS)


def in_turn(tx: Transaction, row: TurnRow) -> Spoken:
    # At midnight, so that the clearing of pages, which rewrites the file, is due at most once a day.
    expires = (tx.settings.now() // times.DAY + policy.MAX_OBSERVATION_DAYS) * times.DAY
    text, project = tx.entry(row.n).fields["user"], fold.renamed(tx, row.project)
    created = min(row.created, tx.settings.now())  # its source's clock may be wrong
    return Spoken(row.id, text, TURN, project, SENSITIVITIES[row.sensitivity], expires, created, row.host)
