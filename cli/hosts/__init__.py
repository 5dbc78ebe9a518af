"""The hosts that memseal can connect itself to."""

from vault.types import Check


def checks() -> list[Check]:
    """A line of `doctor` for each host that has our entry or our hooks."""
    from . import diagnosis, table  # every command imports this package, and only `doctor` and the page need these

    return [report for host in table.HOSTS.values() if (report := diagnosis.check(host))]
