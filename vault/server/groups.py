"""The optional tool groups, and a server assembled from the default tools and the groups that were asked for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from vault.api import Vault
from vault.base import inputs
from vault.base.vocabulary import SENSITIVITIES, SOURCES, TOOL_GROUPS
from vault.internal import InternalVault
from vault.server import conversation_tools, memory_tools
from vault.server.compact import LEGEND
from vault.server.memory_tools import KIND, Resource
from vault.server.protocol import App
from vault.server.schema import Argument, Tool
from vault.types import WorkflowStatus

_NEEDED = Argument(required=True)
_CANDIDATE = Argument(description="A candidate's id, from review_candidates", required=True)
_SUPPORTS = Argument("array", "Ids of the memories that show it; with none, one is stored for it")

CURATION = [
    Tool(
        "observe",
        "Keep raw text that may hold something worth remembering. It expires, and is not memory until it is "
        "distilled and promoted.",
        Vault.observe,
        {
            "text": _NEEDED,
            "source": Argument(description="chat only for the user's own words", choices=SOURCES),
            "days": Argument("integer", "How long to keep it, at most 90"),
            "sensitivity": Argument(choices=SENSITIVITIES),
        },
    ),
    Tool(
        "distill",
        "Turn pending observations into candidates. Says whether it ran, and why not.",
        Vault.distill,
        {"memories": Argument("boolean", "Distil existing memories instead")},
    ),
    Tool(
        "propose_candidate",
        "Propose a memory that you drew from observations, turns or memories.",
        Vault.propose,
        {"text": _NEEDED, "sources": Argument("array", "Their ids", required=True), "kind": KIND},
    ),
    Tool(
        "review_candidates",
        "List waiting candidates with their evidence and similar memories.",
        Vault.review,
        {"limit": Argument("integer")},
        read_only=True,
    ),
    Tool(
        "promote_candidate",
        "Make a candidate a memory. One marked needs_owner can be promoted only by the user, with `memseal review`.",
        Vault.promote,
        {"id": _CANDIDATE, "reason": Argument(), "supersedes": Argument(description="Id of the memory it replaces")},
    ),
    Tool("reject_candidate", "Drop a candidate for good.", Vault.reject, {"id": _CANDIDATE}, destructive=True),
    Tool("mask", "Show text with its secrets masked. Stores nothing.", Vault.mask, {"text": _NEEDED}, read_only=True),
    Tool("memory_status", "Health, counts, sync state and the next useful step.", Vault.status, read_only=True),
]

GRAPH = [
    Tool(
        "add_entity",
        "Name a person, system or thing that memories are about.",
        Vault.add_entity,
        {"name": _NEEDED, "type": Argument(), "memories": _SUPPORTS},
    ),
    Tool(
        "add_relation",
        "Relate two entities, such as: billing, depends on, Postgres.",
        Vault.add_relation,
        {"subject": _NEEDED, "relation": _NEEDED, "object": _NEEDED, "memories": _SUPPORTS},
    ),
    Tool(
        "query_graph",
        "The entities and relations around an entity, or all of them, with the memories that support each.",
        Vault.graph,
        {"name": Argument(), "depth": Argument("integer", more={"minimum": 1, "maximum": 5})},
        read_only=True,
    ),
]


def _save_value(vault: Vault, workflow: str, key: str, value: Any, expected_state: str | None = None) -> WorkflowStatus:
    return vault.advance_workflow(workflow, values={key: value}, expected_state=expected_state)


_EXPECTED = Argument(description="Refuse if the workflow is no longer in this state")
WORKFLOW = [
    Tool(
        "inspect_workflow",
        "Where a workflow stands, what may come next, and its notes and values. Call it before taking up its work.",
        Vault.inspect_workflow,
        {"workflow": Argument(description="Its name; not needed where there is only one")},
        read_only=True,
    ),
    Tool(
        "advance_workflow",
        "Move a workflow to one of its next states, once the present state's work is done.",
        Vault.advance_workflow,
        {"workflow": _NEEDED, "to": _NEEDED, "note": Argument(), "expected_state": _EXPECTED},
    ),
    Tool(
        "save_workflow_note",
        "Add a note to a workflow without moving it.",
        Vault.advance_workflow,
        {"workflow": _NEEDED, "note": _NEEDED},
    ),
    Tool(
        "save_workflow_value",
        "Save a structured value in a workflow without moving it.",
        _save_value,
        {
            "workflow": _NEEDED,
            "key": _NEEDED,
            "value": Argument("json", "JSON, or plain text", required=True),
            "expected_state": _EXPECTED,
        },
    ),
    Tool(
        "reset_workflow",
        "Return a workflow to its initial state and values. Its history is kept.",
        Vault.reset_workflow,
        {"workflow": _NEEDED},
        destructive=True,
    ),
]
GROUPS = dict(zip(TOOL_GROUPS, (CURATION, GRAPH, WORKFLOW), strict=True))


def _of_each_workflow(*parts: str) -> Callable[[Vault], str]:
    full = "states" in parts or "history" in parts

    def read(vault: Vault) -> str:
        names = [each["workflow"] for each in vault.workflows()["workflows"]]
        described = (dict(vault.inspect_workflow(name, full=full)) for name in names)
        return inputs.json_text(
            {"workflows": [{part: each[part] for part in ("workflow", "state", *parts)} for each in described]}
        )

    return read


STATE_RESOURCES = [
    Resource(f"memseal://state/{name}", description, _of_each_workflow(*parts), "application/json")
    for name, description, parts in (
        ("current", "Where each workflow stands", ("next", "notes", "values")),
        ("transitions", "The moves that each workflow allows", ("next", "states")),
        ("history", "What has happened in each workflow", ("history",)),
    )
]


def assemble(
    vault: InternalVault,
    groups: Sequence[str],
    *,
    allow_erase: bool = False,
    rerank: bool = False,
    compact: bool = False,
    briefed: bool = False,
) -> App:
    """`briefed` says that a hook gives the agent the briefing, so that nothing here tells it to fetch one."""
    chosen = dict.fromkeys(inputs.choice("tool group", name, list(GROUPS)) for name in groups if name.strip())
    tools = memory_tools.tools(allow_erase=allow_erase, rerank=rerank, observations="curation" in chosen)
    tools += conversation_tools.TOOLS
    tools += [tool for name in chosen for tool in GROUPS[name]]
    resources = [*memory_tools.RESOURCES, *(each._replace(listed="workflow" in chosen) for each in STATE_RESOURCES)]
    instructions = memory_tools.INSTRUCTIONS
    if briefed:
        instructions = instructions.replace(memory_tools.FETCH_BRIEFING, "")
        tools = [replace(tool, description=tool.description.replace(memory_tools.CALL_AT_START, "")) for tool in tools]
    if compact:  # in a description, which a relay passes on and every host shows
        tools = [
            replace(tool, description=tool.description + LEGEND) if tool.name == "recall_memory" else tool
            for tool in tools
        ]
    return App(vault, tools, resources, instructions, compact=compact)
