import json
from pathlib import Path

from support import Server, data, decrypted, everything, fake_token, run


def triples(vault, *arguments):
    return [(each["subject"], each["relation"], each["object"]) for each in vault.graph(*arguments)["relations"]]


def test_a_neighbourhood_grows_with_its_depth_and_stays_in_its_project(open_vault):
    vault = open_vault(project="shop")
    with Server("--tools", "graph", "--project", "shop") as server:
        id = server.call("store_memory", content="Billing keeps its ledger in Postgres")["id"]
        for _ in range(2):
            server.call("add_relation", subject="Billing", relation="uses", object="Postgres", memories=[id])
        server.call("add_entity", name="postgres", type="database", memories=id)
        server.call("add_relation", subject="POSTGRES", relation="runs_on", object="db-1")
        near = server.call("query_graph", name="billing")
    assert near["relations"] == [{"subject": "Billing", "relation": "uses", "object": "Postgres", "memories": [id]}]
    assert [(each["name"], each["type"]) for each in near["entities"]] == [("Billing", None), ("Postgres", "database")]
    vault.rotate_key()
    assert triples(vault, "billing", 2)[1] == ("Postgres", "runs_on", "db-1")
    assert "POSTGRES runs on db-1" in everything(vault)
    assert triples(open_vault(project="other")) == []
    assert vault.verify()["records"] == 5


def test_a_relation_is_masked_forgotten_exported_and_erased_with_its_memory(vault, open_vault):
    secret, id = fake_token(), vault.store("A supporting memory").id
    vault.add_relation("Xqbot", "signs in with", secret, memories=[id])
    vault.add_relation("Router", "password", "hunter2!x", memories=[id])
    expected = [("Xqbot", "signs in with", "[REDACTED:github-token]"), ("Router", "password", "[REDACTED:password]")]
    vault.forget(id)
    assert triples(vault) == []
    vault.undo(id)
    vault.export("all.json")
    copy = open_vault("copy")
    copy.import_file("all.json")
    assert triples(vault) == triples(copy) == expected
    vault.erase(id)
    assert triples(vault) == []
    assert b"Xqbot" not in decrypted(vault)


def test_the_reference_servers_relations_import_as_relations_once(vault):
    lines = [
        {"type": "entity", "name": "Dana", "entityType": "person", "observations": ["Likes tea"]},
        {"type": "relation", "from": "Dana", "to": "Acme", "relationType": "works_at"},
    ]
    Path("memory.json").write_text("\n".join(map(json.dumps, lines)))
    assert [data("import", "memory.json")["imported"] for _ in range(2)] == [2, 0]
    assert vault.verify()["records"] == 4
    assert triples(vault, "acme") == [("Dana", "works_at", "Acme")]
    assert vault.graph("dana")["entities"][0]["type"] == "person"


def test_a_name_cannot_add_to_a_mermaid_diagram():
    data("relate", 'a"]\nclick n0 "x', "is|<b>", "b")
    assert run("graph", "--mermaid").stdout.splitlines() == [
        "flowchart LR",
        '    n0["a#34;#93; click n0 #34;x"]',
        '    n1["b"]',
        '    n0 -->|"is#124;#60;b#62;"| n1',
    ]
