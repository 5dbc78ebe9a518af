"""The fields of replies, found by calling every method, command and tool. A new one needs a call here."""

import dataclasses
import json
import re
import sys
from pathlib import Path

import transcripts
from interface_scenario import (
    CHANGED_FACT,
    FACT,
    QUESTION,
    beside_other_work_trees,
    data_of,
    every_server_option,
    failing_endpoint,
    furnish_vault,
    lose_latest_records,
    run_command,
    under_a_passphrase,
)
from support import Server, run

from vault import Vault

# The keys under these are the user's own words.
USER_DATA = ("tags", "values", "patterns", "lifetime_days", "hosts", "found")
# The keys under these are the user's too, but what each of them holds is ours.
KEYED_BY_USER = ("states",)

WORKFLOW_SERVER = """
from vault.workflow import Workflow

shop = Workflow("shop", initial="open", states={"open": []})

@shop.tool("open")
def greet(step):
    return "Hello"

shop.serve()
"""


def fields(value, path=""):
    """Such as `field memories[].id`. A dataclass has attributes, since code reads those in another way than keys."""
    if dataclasses.is_dataclass(value):  # before `dict`, since a result may be both
        kind, members = "attribute", {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, dict):
        kind, members = "field", value
    else:
        for item in value if isinstance(value, list) else []:
            yield from fields(item, f"{path}[]")
        return
    parent = path.rpartition(".")[2]
    for name, member in members.items():
        if parent in KEYED_BY_USER:
            yield from fields(member, f"{path}.*")
        elif parent not in USER_DATA and not name.startswith("_"):
            member_path = f"{path}.{name}" if path else name
            yield f"{kind} {member_path}"
            yield from fields(member, member_path)


def of_json(subject, reply):
    """Any reply may have `warnings`, and timing can decide which does, so all of a kind share one line for that."""
    shared = f"{subject.split()[0]} *"
    return [f"{shared if field == 'field warnings' else subject}: reply {field}" for field in fields(reply)]


def import_a_line_to_drop(import_file):
    Path("dropping.md").write_text("- The shop opens at nine\n", encoding="utf-8")
    import_file("dropping.md")
    Path("dropping.md").write_text("- The shop opens at ten\n", encoding="utf-8")


def a_file_of_conversations():
    """With a turn that quotes a memory, and a line that is skipped."""
    talk = transcripts.own_conversation([(QUESTION, f"{FACT} at noon", "2026-03-01T09:00:00Z")], title="Ports")
    other = transcripts.own_conversation([("Hello", "Hello", "2026-02-01T09:00:00Z")], title="A greeting")
    return str(transcripts.append(Path("chats.jsonl"), [talk, other, {"messages": 7}]))


def of_methods():
    for name, reply in results_of_methods():
        subject = f"method Vault.{name}"
        is_plain_dict = isinstance(reply, dict) and not dataclasses.is_dataclass(reply)
        yield f"{subject}: reply type {'dict' if is_plain_dict else type(reply).__name__}"
        yield from (f"{subject}: reply {field}" for field in fields(reply))


def results_of_methods():
    """Pairs of a method's name and what it returned."""
    results = []

    def call(method, *arguments, **options):
        results.append((names[method.__func__], method(*arguments, **options)))
        return results[-1][1]

    # In format 1's release, a method's `__name__` is that of the function behind it.
    names = {getattr(Vault, name): name for name in dir(Vault) if not name.startswith("_")}
    furnished = furnish_vault()
    with Vault.open() as vault:
        call(vault.init)
        call(vault.recall, QUESTION, all_projects=True, explain=True, include_observations=True)
        call(vault.briefing)
        call(vault.list_memories)
        call(vault.explain, furnished.memory)
        call(vault.explain, furnished.handoff)
        call(vault.current_handoff)
        call(vault.handoff, "Nearly done")
        with beside_other_work_trees(), Vault.open() as in_main_tree:
            call(in_main_tree.current_handoff)
        memory = call(vault.store, f"{FACT} at noon").id
        call(vault.rate, memory, "helpful")
        call(vault.pin, memory)
        call(vault.unpin, memory)
        newer = call(vault.store, CHANGED_FACT).id
        call(vault.conflicts)
        call(vault.both_hold, memory, newer)
        call(vault.forget, memory)
        call(vault.undo, memory)
        call(vault.import_conversations, [a_file_of_conversations()])
        call(vault.import_file, "chats.jsonl")
        call(vault.list_conversations)
        call(vault.read_conversation, call(vault.search_conversations, QUESTION).turns[0].id)
        call(vault.erase_conversations, until="today", dry_run=True)
        call(vault.preview_erase, memory)
        call(vault.erase, memory)
        call(vault.import_file, "notes", dry_run=True)
        batch = call(vault.import_file, "notes")["batch"]
        call(vault.explain, call(vault.move, batch=batch, to_global=True)["new_ids"][0])
        call(vault.imports)
        call(vault.undo_import, batch)
        import_a_line_to_drop(vault.import_file)
        call(vault.import_file, "dropping.md", replace=True)
        corrected = call(vault.edit, newer, f"{CHANGED_FACT} as a rule").id
        call(vault.forget_many, [corrected])
        call(vault.erase_many, [corrected])
        call(vault.export, "export.json")

        call(vault.review)
        observation = call(vault.observe, "Dana likes tea and cake")["id"]
        call(vault.promote, call(vault.propose, "Dana likes tea", [observation])["id"])
        call(vault.reject, call(vault.propose, "Dana likes cake", [observation])["id"])
        call(vault.distill)
        call(vault.distill)  # with nothing left to distil, it gives a reason
        call(vault.policy)
        call(vault.set_policy, "observation_days", 10)
        call(vault.pause_project)
        call(vault.resume_project)
        call(vault.load_policy, "policy.toml")
        call(vault.mask, FACT)
        call(vault.add_entity, "search", "service")
        call(vault.add_relation, "search", "reads", "Postgres")
        call(vault.graph)

        call(vault.add_workflow, "release.toml")
        call(vault.workflows)
        call(vault.inspect_workflow, "release", full=True)
        call(vault.advance_workflow, "release", "done")
        call(vault.reset_workflow, "release")
        call(vault.remove_workflow, "release")

        call(vault.create_token, "box")
        call(vault.tokens)
        call(vault.revoke_token, "box")
        call(vault.sync)
        call(vault.link, "replica", furnished.code)
        call(vault.devices)
        call(vault.backup, "backup")
        call(vault.restore, "backup", furnished.code)
        call(vault.verify)
        call(vault.fill_vectors)
        call(vault.reembed)
        with failing_endpoint(), Vault.open() as with_endpoint:
            call(with_endpoint.status)
            call(with_endpoint.checks)
            call(with_endpoint.choose_distiller, "another")
        call(vault.stop_sync)

        call(vault.projects)
        call(vault.rename_project, "shop", "cafe")
        call(vault.join_projects, "cafe", "bakery")
        call(vault.recovery_code)
        call(vault.recover_key, furnished.code)
        call(vault.move_key, "file")
        call(vault.rotate_key)
    lose_latest_records()
    with Vault.open() as vault:
        call(vault.repair)
    with under_a_passphrase() as home, Vault.open(home) as vault:
        call(vault.unlock)
        call(vault.status)
        call(vault.lock)
    return results


def of_commands():
    lines = []

    def call(command, *arguments, stdin=""):
        reply = data_of(*command.split(), *arguments, stdin=stdin)
        lines.extend(of_json(f"command memseal {command}".strip(), reply))
        return reply

    furnished = furnish_vault()
    for outcome, reply in (("success", run_command("status")), ("failure", run_command("why", "00000000"))):
        envelope = {**reply, "data": None} if "data" in reply else reply
        lines.extend(f"command *: {outcome} {field}" for field in fields(envelope))
    call("", "--version")
    call("help")
    call("init")
    call("recall", QUESTION, "--all-projects", "--explain", "--observations")
    call("mind")
    call("list")
    call("why", furnished.memory)
    call("why", furnished.handoff)
    call("handoff")
    with beside_other_work_trees():
        call("handoff")
    call("handoff", "Nearly done")
    memory = call("store", f"{FACT} at noon")["id"]
    call("rate", memory, "helpful")
    call("pin", memory)
    call("unpin", memory)
    newer = call("store", CHANGED_FACT)["id"]
    call("conflicts")
    call("conflicts", "--both-hold", memory, newer)
    call("forget", memory)
    call("undo", memory)
    call("conversations import", a_file_of_conversations())
    call("conversations list")
    turn = call("conversations search", QUESTION, "--all-projects")["turns"][0]["id"]
    call("conversations show", turn, "--max-tokens", "5")
    call("conversations erase", turn, "--dry-run")
    call("forget", memory, "--erase", "--yes")
    call("import", "notes", "--dry-run")
    batch = call("import", "notes")["batch"]
    call("why", call("move", "--batch", batch, "--to-global", "--yes")["new_ids"][0])
    call("imports")
    call("forget", "--batch", batch, "--dry-run")
    call("forget", "--batch", batch, "--erase", "--dry-run")
    call("imports undo", batch)
    import_a_line_to_drop(lambda file: data_of("import", file))
    call("import", "dropping.md", "--replace")
    call("edit", newer, f"{CHANGED_FACT} as a rule")

    call("review")
    observation = call("observe", "Dana likes tea and cake")["id"]
    call("promote", call("propose", "Dana likes tea", "--source", observation)["id"])
    call("reject", observation)
    call("distill")
    call("distill")  # with nothing left to distil, it gives a reason
    call("policy")
    call("policy set", "observation_days", "10")
    call("pause")
    call("resume")
    call("policy load", "policy.toml")
    call("mask", FACT)
    call("entity", "search", "service", "--memory", furnished.memory)
    call("relate", "search", "reads", "Postgres", "--memory", furnished.memory)
    call("graph", "--mermaid")

    call("workflow add", "release.toml")
    call("workflow list")
    call("workflow show", "release", "--mermaid")
    call("workflow advance", "release", "done")
    call("workflow reset", "release")
    call("workflow remove", "release")

    call("token create", "box")
    call("token list")
    call("token revoke", "box")
    call("sync")
    call("link", "replica", stdin=furnished.code)
    call("devices")
    call("backup", "backup")
    call("restore", "backup", stdin=furnished.code)
    call("verify")
    call("reembed")
    with failing_endpoint():
        call("status")
        call("doctor")
    call("sync", "--stop")

    call("projects")
    call("projects rename", "shop", "cafe")
    call("projects join", "cafe", "bakery")
    call("export")
    call("export", "--format", "markdown")
    call("export", "export.json")
    call("key recovery")
    call("key recover", stdin=furnished.code)
    call("key move", "file")
    call("key rotate", "--yes")
    call("lock")  # the resident that `doctor` has started has the files open
    lose_latest_records()
    call("repair", "--yes")
    with under_a_passphrase() as home:
        for command in ("unlock", "status", "lock"):
            call(command, "--home", home)
    return lines


def of_the_demo():
    return of_json("command memseal demo", data_of("demo"))


def of_hosts_and_hooks():
    hosts = data_of("install")
    yield from of_json("command memseal install", hosts)
    yield from (f"command memseal install: host {host}" for host in hosts["hosts"])
    yield from of_json("command memseal install", data_of("install", "claude-code", "--hooks"))

    # The events that `install` registers are the ones that users' settings go on calling.
    settings = json.loads((Path.home() / ".claude" / "settings.json").read_text(encoding="utf-8"))
    for host_event, entries in settings["hooks"].items():
        for event in re.findall(r'[" ]hook[", ]+([a-z-]+)', json.dumps(entries)):
            yield f"hook {event}: answers {host_event}"
    data_of("store", FACT)
    for event in ("session-start", "user-prompt"):
        # On a busy machine a hook may reach its deadline, and then it says nothing.
        attempts = (run("hook", event, stdin=json.dumps({"prompt": QUESTION})).stdout for _ in range(3))
        yield from of_json(f"hook {event}", json.loads(next(filter(None, attempts), "{}")))

    yield from of_json("command memseal uninstall", data_of("uninstall", "claude-code"))


def of_tools_and_resources():
    lines = []

    def call(tool, /, **arguments):
        reply = server.call(tool, **arguments)
        lines.extend(of_json(f"tool {tool}", reply))
        return reply

    furnished = furnish_vault()
    data_of("conversations", "import", a_file_of_conversations())
    with Server(*every_server_option()) as server:
        lines.extend(_of_resources(server))
        call("recall_memory", query=QUESTION, include_observations=True)
        call("get_briefing")
        call("read_conversation", id=call("search_conversations", query=QUESTION)["turns"][0]["id"], max_tokens=5)
        call("list_memories")
        call("explain_memory", id=furnished.memory)
        call("explain_memory", id=furnished.handoff)
        call("handoff", summary="Nearly done")
        memory = call("store_memory", content=f"{FACT} at noon")["id"]
        call("rate_memory", id=memory, signal="helpful")
        call("store_memory", content=CHANGED_FACT)
        call("forget_memory", id=memory)
        call("forget_memory", id=memory, erase=True)
        call("list_memories", tags=["unknown"])  # warns of the tag

        call("review_candidates")
        sources = [call("observe", text="Dana likes tea and cake")["id"]]
        call("promote_candidate", id=call("propose_candidate", text="Dana likes tea", sources=sources)["id"])
        call("reject_candidate", id=call("propose_candidate", text="Dana likes cake", sources=sources)["id"])
        call("distill")
        call("distill")  # with nothing left to distil, it gives a reason
        call("mask", text=FACT)
        call("add_entity", name="search", type="service")
        call("add_relation", subject="search", relation="reads", object="Postgres")
        call("query_graph")

        call("inspect_workflow")
        call("advance_workflow", workflow="release", to="done")
        call("save_workflow_note", workflow="release", note="Announced")
        call("save_workflow_value", workflow="release", key="version", value="1.2")
        call("reset_workflow", workflow="release")
        with failing_endpoint():
            call("memory_status")
    return lines


def _of_resources(server):
    uris = [resource["uri"] for resource in server.request("resources/list")["result"]["resources"]]
    # No list has the older spelling, so it is tried for each.
    for uri in [*uris, *(uri.replace("memseal://", "sovseal://") for uri in uris)]:
        for contents in server.request("resources/read", {"uri": uri}).get("result", {}).get("contents", []):
            yield f"resource {uri}: is {contents['mimeType']}"
            if contents["mimeType"] == "application/json":
                yield from of_json(f"resource {uri}", json.loads(contents["text"]))


def of_a_workflow_server():
    subject = "server Workflow.serve"
    with Server(command=[sys.executable, "-c", WORKFLOW_SERVER]) as server:
        yield from (f"{subject}: offers {tool['name']}" for tool in server.tools() if tool["name"] != "greet")
        resources = server.request("resources/list")["result"]["resources"]
        yield from (f"{subject}: lists {resource['uri']}" for resource in resources)
        yield from of_json(subject, server.call("greet"))
