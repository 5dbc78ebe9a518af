"""`Vault`: it wires the parts together, and makes each feature's operations its methods."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from vault import masking
from vault.base import inputs
from vault.base.settings import Progress, Settings
from vault.context import Context
from vault.curation import candidates, distilling, erasure, language_model, observations
from vault.errors import explained
from vault.graph import relating
from vault.memories import changes, fold, handoffs, projects, reading
from vault.operations import (
    background,
    backup,
    briefing,
    health,
    injection,
    keys,
    recall,
    reembed,
    repair,
    status,
    storing,
    tokens,
    verify,
)
from vault.policy import editing, rules
from vault.search import tables
from vault.search.embedding import choice
from vault.search.embedding.loader import Loader
from vault.store import chains
from vault.store.store import Store
from vault.sync import devices, linking, syncing
from vault.transfer import exporting, importing
from vault.workflows import replay as machines
from vault.workflows import running as workflows

P = ParamSpec("P")
R = TypeVar("R")

VIEWS = (rules.VIEW, fold.VIEW, tables.VIEW, chains.VIEW, relating.VIEW, erasure.VIEW, devices.VIEW, machines.VIEW)


def _method(operation: Callable[Concatenate[Context, P], R]) -> Callable[Concatenate["Vault", P], R]:
    @wraps(operation)
    def call(self: "Vault", /, *arguments: P.args, **options: P.kwargs) -> R:
        try:
            return operation(self._context, *arguments, **options)
        except OSError as error:
            raise explained(error) from None

    return call


class Vault:
    """One vault, as its owner sees it. It can be shared between threads, and a folder between processes."""

    def __init__(self, settings: Settings, client: str) -> None:
        """Not public: use `Vault.open`."""
        store = Store(settings, VIEWS, choice.choose_for_new_vault, clear_traces_on_opening=not settings.hurried)
        self._context = Context(settings, store, Loader(store), client)

    @classmethod
    def open(
        cls,
        home: str | Path | None = None,
        *,
        project: str | None = None,
        client: str = "python",
        progress: Progress | None = None,
        clock: Callable[[], float] | None = None,
    ) -> Self:
        """Touches nothing: the first call opens the vault, and the first write makes it."""
        settings = Settings.from_environment(home, project)
        settings = replace(settings, progress=progress or settings.progress, clock=clock or settings.clock)
        return cls(settings, _client_name(client))

    def as_agent(self, client: str, *, project: str | None = None, confined: bool = False) -> Self:
        """The same vault under the owner's policy. `confined` also forbids changes to global memories."""
        agent, context = copy.copy(self), self._context
        settings = replace(context.settings, project=project or context.settings.project)
        agent._context = replace(context, settings=settings, client=_client_name(client), agent=True, confined=confined)
        return agent

    def close(self) -> None:
        self._context.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    store = _method(storing.store)
    recall = _method(recall.recall)
    _recent = _method(briefing.recent)
    briefing = _method(briefing.briefing)
    list_memories = _method(reading.list_memories)
    explain = _method(reading.explain)
    forget = _method(changes.forget)
    undo = _method(changes.undo)
    rate = _method(changes.rate)
    erase = _method(changes.erase)
    handoff = _method(handoffs.handoff)
    current_handoff = _method(handoffs.current_handoff)
    rename_project = _method(projects.rename_project)
    join_projects = _method(projects.join_projects)
    projects = _method(projects.projects)
    import_file = _method(importing.import_file)
    export = _method(exporting.export)

    init = _method(keys.init)
    status = _method(status.status)
    checks = _method(health.checks)
    recovery_code = _method(keys.recovery_code)
    recover_key = _method(keys.recover_key)
    move_key = _method(keys.move_key)
    rotate_key = _method(keys.rotate_key)
    verify = _method(verify.verify)
    repair = _method(repair.repair)
    restore = _method(backup.restore)
    backup = _method(backup.backup)
    _fetch_model = _method(reembed.fetch_model)
    fill_vectors = _method(reembed.fill_in)
    reembed = _method(reembed.reembed)

    observe = _method(observations.observe)
    distill = _method(distilling.distill)
    choose_distiller = _method(language_model.choose)
    propose = _method(candidates.propose)
    review = _method(candidates.review)
    promote = _method(candidates.promote)
    reject = _method(candidates.reject)
    policy = _method(editing.show)
    load_policy = _method(editing.load)
    set_policy = _method(editing.change)
    mask = _method(editing.mask)
    add_entity = _method(relating.add_entity)
    add_relation = _method(relating.add_relation)
    graph = _method(relating.neighbourhood)

    sync = _method(syncing.sync)
    stop_sync = _method(syncing.stop)
    link = _method(linking.link)
    devices = _method(devices.devices)
    create_token = _method(tokens.create)
    revoke_token = _method(tokens.revoke)

    add_workflow = _method(workflows.add)
    inspect_workflow = _method(workflows.inspect)
    advance_workflow = _method(workflows.advance)
    reset_workflow = _method(workflows.reset)
    remove_workflow = _method(workflows.remove)
    _workflow_turn = _method(workflows.turn)
    workflows = _method(workflows.listed)

    # For memseal's own server and hooks.
    _start_background = _method(background.start)
    _look_up_token = _method(tokens.look_up)
    _opening = _method(injection.opening)
    _bearing_on = _method(injection.bearing_on)
    _capture = _method(observations.capture)
    tokens = _method(tokens.listed)


def _client_name(name: str) -> str:
    readable = inputs.one_line(name[: inputs.MAX_NOTE].encode(errors="replace").decode())
    return masking.mask(readable).text[:64] or "unknown"
