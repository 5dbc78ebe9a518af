"""Narrowing a list or a recall by tags, kind and time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from vault import policy
from vault.base import inputs, times
from vault.base.vocabulary import KINDS
from vault.errors import InvalidInputError
from vault.memories.rows import Clause
from vault.store.transaction import Transaction


class AskedFilters(NamedTuple):
    """As a caller gave them: not yet checked, masked or parsed."""

    tags: Sequence[str] = ()
    kind: str | None = None
    since: str | datetime | None = None
    until: str | datetime | None = None


@dataclass(frozen=True)
class Filters:
    tags: list[str] = field(default_factory=list)
    kind: str | None = None
    since: int | None = None
    until: int | None = None

    @classmethod
    def read(cls, tx: Transaction, asked: AskedFilters) -> "Filters":
        tags, kind, since, until = asked
        now = tx.settings.now()
        filters = cls(
            [inputs.folded(tag) for tag in policy.masker(tx).tags(tags)],
            inputs.choice("kind", kind, KINDS) if kind else None,
            times.span("since", since, now)[0] if since else None,
            times.span("until", until, now)[1] if until else None,
        )
        if filters.since is not None and filters.until is not None and filters.since > filters.until:
            raise InvalidInputError("`since` is later than `until`.", "swap them")
        return filters

    def narrow(self, clause: Clause) -> Clause:
        for tag in self.tags:
            clause = clause.also("n IN (SELECT n FROM tags WHERE tag = ?)", tag)
        for condition, value in (("kind = ?", self.kind), ("created >= ?", self.since), ("created <= ?", self.until)):
            if value is not None:
                clause = clause.also(condition, value)
        return clause

    def unknown_tags(self, tx: Transaction, clause: Clause) -> list[str]:
        """A warning that lists the tags there are, if one that was asked for is on nothing."""
        known = tag_counts(tx, clause) if self.tags else {}
        unknown = [tag for tag in self.tags if tag not in known]
        listed = ", ".join(list(known)[:50]) or "none"
        return [f"No memory has the tag {', '.join(unknown)}. The tags in use: {listed}."] if unknown else []


def tag_counts(tx: Transaction, clause: Clause) -> dict[str, int]:
    query = f"SELECT tag, count(*) FROM tags JOIN memories USING (n) WHERE {clause.sql} GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(tx.db.execute(query, clause.parameters).fetchall())
