"""Each screen's main jobs, in a real browser."""

import re
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
import transcripts
from browser import follow, go_to, launch_options, page_command, press, settle, site_of, type_key, watched
from playwright.sync_api import expect
from support import Server, decrypted, everything, fake_token, filler, import_texts, wait_for

from vault.base.settings import Settings
from vault.internal import InternalVault

FAULTS = (Path(__file__).parent / "page_faults.js").read_text("utf-8")
MARCH, APRIL = "2026-03-12T12:00:00Z", "2026-04-02T12:00:00Z"


@pytest.fixture
def owner():
    with InternalVault.open(project="shop") as vault:
        yield vault


def listed(tab):
    return tab.locator(".rows a.text")


def notice(tab):
    return tab.get_by_role("status")


def tick(tab, *texts):
    for text in texts:
        tab.get_by_role("checkbox", name=text).check()


def open_memory(tab, text):
    go_to(tab, "Memories")
    follow(tab, text)


def repository(name):
    (git := Path(name, ".git")).mkdir(parents=True)
    (git / "config").write_text(f'[remote "origin"]\n\turl = https://example.com/{name}\n')
    return git.parent.resolve()


def test_an_empty_vault_says_how_to_fill_it_and_is_made_by_the_first_memory(tab, owner, user_home):
    expect(tab.get_by_role("main")).to_contain_text("memseal install")
    for screen in ("Conversations", "Review", "What agents see", "Overview", "Memories"):
        go_to(tab, screen)
        expect(tab.get_by_role("heading", level=1)).to_have_text(screen)
    assert not owner.status()["exists"]

    press(tab, "Write the first")
    tab.get_by_label("What should your agents remember?").fill(f"CI pushes with {fake_token()}")
    tab.get_by_role("dialog").get_by_label("Kind").select_option("rule")
    tab.get_by_label("Tags, with commas").fill("ci, Secrets")
    press(tab, "Add")
    expect(notice(tab)).to_contain_text("Masked before it was kept: 1 secret")
    [memory] = owner.list_memories().memories
    assert (memory.kind, memory.tags, memory.project) == ("rule", ["ci", "Secrets"], "shop")
    expect(listed(tab)).to_have_text([memory.text])
    assert "ghp_" not in memory.text
    press(tab, "Undo")
    assert everything(owner) == []

    transcripts.codex(user_home, user_home, "one", [("Why is it slow?", "An index is missing.", MARCH)])
    go_to(tab, "Conversations")
    press(tab, "Find my conversations")
    expect(tab.get_by_role("dialog")).to_contain_text("Codex: 1 conversation")
    assert owner.status()["turns"] == 0
    press(tab, "Import")
    expect(listed(tab)).to_have_text(["Why is it slow?"])


def test_searching_as_one_types_and_each_filter(tab, owner):
    import_texts(
        owner,
        [
            {"text": "Migrations run before each deployment", "kind": "rule", "tags": ["db"], "created": MARCH},
            {"text": "Releases go out on Thursdays", "created": APRIL},
        ],
    )
    owner.store("Likes green tea", kind="preference")
    owner.as_agent("agent", project="blog").store("The blog is built with Hugo")
    owner.forget(owner.store("The old migration tool was Flyway").id)
    go_to(tab, "Memories")
    expect(listed(tab)).to_have_count(4)

    type_key(tab, "/")
    tab.keyboard.type("migrati")
    expect(listed(tab)).to_have_text(["Migrations run before each deployment"])
    expect(tab.locator("mark")).to_have_text(["Migrations"])
    expect(tab.get_by_role("searchbox")).to_be_focused()
    tab.get_by_label("State").select_option(label="Forgotten")
    expect(listed(tab)).to_have_text(["The old migration tool was Flyway"])
    follow(tab, "Clear filters")
    tab.get_by_role("searchbox").fill("which day do we ship a release?")
    expect(listed(tab)).to_have_text(["Releases go out on Thursdays"])

    for label, choice, text in [
        ("Project", "blog", "The blog is built with Hugo"),
        ("Project", "Global", "Likes green tea"),
        ("Kind", "Rule", "Migrations run before each deployment"),
        ("Tag", "db", "Migrations run before each deployment"),
    ]:
        follow(tab, "Clear filters")
        tab.get_by_label(label, exact=True).select_option(label=choice)
        expect(listed(tab)).to_have_text([text])
    follow(tab, "Clear filters")
    tab.get_by_label("Since").fill("2026-04-01")
    tab.get_by_label("Until").fill("2026-04-03")
    expect(listed(tab)).to_have_text(["Releases go out on Thursdays"])
    tab.get_by_label("Since").fill("2026-05-01")
    expect(tab.get_by_role("main").get_by_role("alert")).to_contain_text("is later than")
    expect(tab.get_by_label("Since")).to_have_value("2026-05-01")


def test_pages_cover_every_memory_and_the_back_button_and_a_reload_keep_ones_place(tab, owner):
    import_texts(owner, [{"text": text, "kind": "event"} for text in filler(120)])
    go_to(tab, "Memories")
    tab.get_by_label("Kind").select_option("event")
    expect(tab.get_by_role("link", name="Clear filters")).to_be_visible()
    first = listed(tab).all_inner_texts()
    follow(tab, "Oldest")
    last = listed(tab).all_inner_texts()
    follow(tab, "Newer")
    middle = listed(tab).all_inner_texts()
    assert sorted(first + middle + last) == everything(owner)

    listed(tab).nth(30).click()
    expect(tab.get_by_role("article")).to_contain_text(middle[30])
    for come_back in (tab.go_back, tab.reload):
        come_back()
        expect(listed(tab)).to_have_text(middle)
        expect(tab.get_by_label("Kind")).to_have_value("event")
        expect(listed(tab).nth(30)).to_be_in_viewport()
        expect(listed(tab).nth(30)).to_be_focused()
    with tab.context.expect_page() as opened:
        listed(tab).nth(30).click(button="middle")
    expect(opened.value.get_by_role("article")).to_contain_text(middle[30])


def test_a_memory_shows_its_versions_evidence_and_writer_and_an_edit_can_be_undone(tab, owner):
    old = owner.as_agent("codex-mcp-client").store(
        "Billing listens on port 5432", tags=["db"], evidence="compose.yml:7"
    )
    open_memory(tab, "Billing listens")
    expect(tab.locator("dd")).to_contain_text(["Codex", "compose.yml:7"])
    press(tab, "Edit")
    tab.get_by_label("Text").fill(" ")
    tab.get_by_label("Tags").fill("")
    press(tab, "Save")
    expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("The content is empty")
    expect(tab.get_by_label("Tags")).to_have_value("")
    tab.get_by_label("Text").fill("Billing listens on port 5433")
    type_key(tab, "Control+Enter")
    expect(tab.locator("del")).to_have_text(["5432"])
    expect(tab.locator("ins")).to_have_text(["5433"])
    [new] = owner.list_memories().memories
    assert (new.text, new.tags) == ("Billing listens on port 5433", [])

    type_key(tab, "Control+z")
    assert [memory.id for memory in owner.list_memories().memories] == [old.id]
    expect(tab.get_by_role("article")).to_contain_text("port 5432")
    press(tab, "Use this wording")
    press(tab, "Save")
    assert everything(owner) == ["Billing listens on port 5433"]
    press(tab, "Undo the last change")
    assert everything(owner) == ["Billing listens on port 5432"]


def test_what_an_agent_has_changed_meanwhile_is_not_overwritten(tab, owner):
    first = owner.store("The cache lives for an hour").id
    open_memory(tab, "The cache lives")
    press(tab, "Edit")
    tab.get_by_label("Text").fill("The cache lives for two hours")
    with Server("--project", "shop") as agent:
        agent.call("store_memory", content="The cache lives for a day", kind="rule", supersedes=first)
        press(tab, "Save")
        expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("The cache lives for a day")
        expect(tab.get_by_label("Text")).to_have_value("The cache lives for two hours")
        assert everything(owner) == ["The cache lives for a day"]
        press(tab, "Replace it with mine")
        [mine] = owner.list_memories().memories
        assert (mine.text, mine.kind) == ("The cache lives for two hours", "rule")
        expect(tab.get_by_role("article")).to_contain_text(mine.text)

        agent.call("store_memory", content="There is no cache any more", supersedes=mine.id)
    press(tab, "Undo")
    expect(notice(tab)).to_contain_text("changed in the meantime")
    assert everything(owner) == ["There is no cache any more"]

    follow(tab, "Open that one")
    owner.edit(owner.list_memories().memories[0].id, "The cache is back")
    press(tab, "Forget")
    expect(notice(tab)).to_contain_text("No longer current: “There is no cache any more”")
    expect(tab.get_by_role("article")).to_contain_text("Earlier version")
    assert everything(owner) == ["The cache is back"]


def test_an_edit_saves_only_what_was_touched_and_an_expired_memory_can_be_renewed(tab, owner):
    text = "Write to a@example.org\r\nor call"
    import_texts(owner, [{"text": "Long gone", "created": "2020-01-01", "ttl_days": 1}])
    owner.rate(owner.store(text, tags=["Smith, J"]).id, "outdated")
    owner.set_policy("mask", "email")
    open_memory(tab, "Write to")
    press(tab, "Edit")
    press(tab, "Save")
    expect(notice(tab)).to_contain_text("Nothing was changed")
    press(tab, "Edit")
    owner.set_policy("mask")
    owner.store(text, tags=["agents"])
    owner.rate(owner.list_memories().memories[0].id, "outdated")
    owner.set_policy("mask", "email")
    tab.get_by_label("Tags").fill("Smith, J, mine")
    press(tab, "Save")
    [memory] = owner.list_memories().memories
    assert (memory.text, memory.tags, memory.outdated) == (text, ["Smith, J", "mine", "agents"], True)
    owner.pin(memory.id)
    press(tab, "Undo")
    expect(notice(tab)).to_contain_text("changed in the meantime")
    assert [each.id for each in owner.list_memories().memories] == [memory.id]

    go_to(tab, "Memories")
    tab.get_by_label("State").select_option(label="Expired")
    follow(tab, "Long gone")
    press(tab, "Renew it")
    assert "Long gone" in everything(owner)


def test_a_private_memory_of_a_turn_has_its_very_words_and_withholds_it(tab, owner, user_home):
    said = "I was **diagnosed** with xqillness"
    transcripts.codex(user_home, user_home, "a", [(said, "I am sorry.", MARCH)])
    owner.import_conversations()
    go_to(tab, "Conversations")
    follow(tab, "I was")
    press(tab, "Make a memory")
    expect(tab.get_by_label("What should")).to_have_value(said)
    tab.get_by_label("What should").fill("Has xqillness")
    tab.get_by_label("Private").check()
    tab.go_back()
    expect(tab.get_by_label("What should")).to_have_value("Has xqillness")
    press(tab, "Add")
    assert owner.as_agent("agent").search_conversations("xqillness").turns == []
    assert everything(owner.as_agent("agent")) == []
    assert everything(owner) == ["Has xqillness"]


def test_many_are_pinned_moved_forgotten_and_brought_back_and_each_can_be_undone(tab, owner):
    for text in ("Apples are red", "Builds take an hour", "Cats are welcome"):
        owner.store(text)

    def state():
        return sorted(
            (each.text[0], each.project, each.pinned) for each in owner.list_memories(all_projects=True).memories
        )

    before = state()
    go_to(tab, "Memories")
    for button, after in [
        ("Pin", [("A", "shop", True), ("B", "shop", True), ("C", "shop", None)]),
        ("Move", [("A", None, None), ("B", None, None), ("C", "shop", None)]),
        ("Forget", [("C", "shop", None)]),
    ]:
        tick(tab, "Apples", "Builds")
        press(tab, button)
        if button == "Move":
            press(tab, "Move")
            expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("No place is chosen")
            tab.get_by_label("To", exact=True).select_option(label="Global: every project sees it")
            press(tab, "Move")
        assert state() == after
        press(tab, "Undo")
        assert state() == before

    tick(tab, "Choose all")
    press(tab, "Forget")
    tab.get_by_label("State").select_option(label="Forgotten")
    tick(tab, "Cats")
    press(tab, "Bring back")
    assert everything(owner) == ["Cats are welcome"]


def test_marking_as_private_and_erasing_say_what_they_take_and_ask(tab, owner):
    old = owner.store("The xqdoctor is in Lisbon").id
    owner.store("The xqdoctor is in Porto", supersedes=old)
    owner.store("Lunch is at noon")
    agent = owner.as_agent("agent")
    go_to(tab, "Memories")
    tick(tab, "xqdoctor")
    press(tab, "Mark as private")
    expect(tab.get_by_role("dialog")).to_contain_text("stay private for good")
    assert len(everything(agent)) == 2
    press(tab, "Mark as private")
    assert [each.text for each in agent.list_memories(retired=True).memories] == ["Lunch is at noon"]
    follow(tab, "xqdoctor")
    press(tab, "Mark as not private")
    assert everything(agent) == ["Lunch is at noon", "The xqdoctor is in Porto"]
    press(tab, "Undo")
    assert everything(agent) == ["Lunch is at noon"]

    press(tab, "Erase")
    expect(tab.get_by_role("dialog")).to_contain_text("The xqdoctor is in Lisbon")
    type_key(tab, "Enter")  # the focus starts on Cancel
    assert len(everything(owner)) == 2
    press(tab, "Erase")
    press(tab, "Erase for good")
    expect(listed(tab)).to_have_text(["Lunch is at noon"])
    assert b"xqdoctor" not in decrypted(owner)

    tick(tab, "Lunch")
    press(tab, "Erase")
    agent.store("Lunch is at one", supersedes=owner.list_memories().memories[0].id)
    press(tab, "Erase for good")
    expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("did not show")
    assert everything(owner) == ["Lunch is at one"]


def test_conversations_are_browsed_searched_read_made_into_memories_and_erased(tab, owner, user_home):
    reply = "It is **the clock**.\n\n```python\nfreeze('noon')\n```\n$ pytest -k *nightly*\n\n"
    reply += "Use the frozen clock in tests."
    turns = [(f"Step {number}", "Done.", MARCH) for number in range(22)]
    transcripts.claude_code(user_home, repository("shop"), "a", [*turns, ("Why does checkout fail?", reply, APRIL)])
    transcripts.codex(user_home, repository("blog"), "b", [("Which theme?", "A plain one.", MARCH)])
    owner.import_conversations()
    go_to(tab, "Conversations")
    expect(tab.get_by_role("heading", level=2)).to_have_text([re.compile("Apr 2026"), re.compile("Mar 2026")])
    tab.get_by_label("Host").select_option(label="Codex")
    expect(listed(tab)).to_have_text(["Which theme?"])
    follow(tab, "Clear filters")
    tab.get_by_label("Project").select_option(label="example.com/shop")
    expect(listed(tab)).to_have_text(["Step 0"])
    tab.get_by_role("searchbox").fill("frozen clock")
    expect(tab.locator("mark").last).to_have_text("clock")

    follow(tab, "Step 0")
    turn = tab.get_by_role("article", name="Turn 23")
    expect(turn).to_be_in_viewport()
    expect(turn.locator("strong mark")).to_have_text("clock")
    expect(turn.locator("pre .code-string").first).to_be_visible()
    expect(turn.locator(".action")).to_have_text("$ pytest -k *nightly*")
    turn.get_by_text("Use the frozen").select_text()
    turn.get_by_role("button", name="Make a memory").click()
    expect(tab.get_by_label("What should")).to_have_value("Use the frozen clock in tests.")
    press(tab, "Add")
    [memory] = owner.list_memories(all_projects=True).memories
    assert (memory.text, memory.project) == ("Use the frozen clock in tests.", "example.com/shop")
    notice(tab).get_by_role("link", name="Open").click()
    follow(tab, "Step 0")

    turn.get_by_role("button", name="Erase this turn").click()
    expect(tab.get_by_role("dialog")).to_contain_text("Why does checkout fail?")
    press(tab, "Erase for good")
    expect(tab.get_by_role("article")).to_have_count(2)
    follow(tab, "Earlier")
    expect(tab.get_by_role("article")).to_have_count(20)
    press(tab, "Erase")
    expect(tab.get_by_role("dialog")).to_contain_text("22 turns")
    press(tab, "Erase for good")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Conversations")
    assert [each.title for each in owner.list_conversations(all_projects=True).conversations] == ["Which theme?"]


def test_candidates_and_conflicts_are_each_settled_with_one_key_that_can_be_undone(tab, owner):
    old, new = "The billing service listens on port 5432", "The billing service now listens on port 5433"
    for text in (old, new):
        owner.store(text)
    for text in ("Deploys need two approvals", "The office plant is a fern"):
        owner.propose(text, [owner.observe(f"I was told this. {text}.")["id"]])

    def waiting():
        return [each["text"] for each in owner.review()["candidates"]]

    go_to(tab, "Review")
    expect(tab.locator(".side-card .text")).to_contain_text(["Deploys need", "Deploys need", old, new])
    type_key(tab, "r")
    assert waiting() == ["The office plant is a fern"]
    type_key(tab, "Control+z")
    assert waiting() == ["The office plant is a fern", "Deploys need two approvals"]
    type_key(tab, "s")
    type_key(tab, "a")
    assert everything(owner) == ["Deploys need two approvals", old, new]
    type_key(tab, "Control+z")
    assert everything(owner) == [old, new]
    type_key(tab, "s")  # round to the first
    tab.get_by_role("button", name="Reject").dblclick(delay=150)
    settle(tab)
    assert waiting() == ["Deploys need two approvals"]
    type_key(tab, "e")
    expect(tab.get_by_label("Text")).to_have_value("Deploys need two approvals")
    tab.get_by_label("Text").fill("Two people approve a deploy")
    press(tab, "Accept")
    assert waiting() == []

    for key, staying in (("n", [new]), ("o", [old]), ("b", [old, new])):
        type_key(tab, key)
        assert everything(owner) == [*staying, "Two people approve a deploy"]
        assert owner.conflicts().pairs == []
        type_key(tab, "Control+z")
        assert len(owner.conflicts().pairs) == 1


def test_an_import_is_undone_after_a_question(tab, owner):
    import_texts(owner, ["Imported first", "Imported second"])
    owner.store("Stored by hand")
    go_to(tab, "Review")
    press(tab, "Undo this import")
    expect(tab.get_by_role("dialog").get_by_role("listitem")).to_have_text(["Imported first", "Imported second"])
    assert len(everything(owner)) == 3
    press(tab, "Undo the import")
    assert everything(owner) == ["Stored by hand"]


def test_what_agents_see_is_what_they_get_and_what_is_withheld_is_shown_as_that(tab, owner):
    owner.store("The billing service listens on port 5433")
    owner.store("The billing service is run by a xqpatient", sensitivity="pii")
    owner.as_agent("agent", project="blog").store("The blog is built with Hugo")
    prompt = "who runs the billing service, and on which port?"
    go_to(tab, "What agents see")
    with Server("--project", "shop") as agent:
        briefing = agent.call("get_briefing")
    assert tab.locator("#briefing").text_content() == briefing["text"]
    expect(tab.get_by_text(f"{briefing['tokens']} of 1,200 tokens")).to_be_visible()
    tab.get_by_label("Try a prompt").fill(prompt)
    expect(tab.locator("#injection")).to_contain_text("port 5433")
    assert tab.locator("#injection").text_content() == owner.as_agent("hook").text_for_prompt(prompt)
    expect(tab.get_by_role("link", name="Withheld")).to_have_count(2)
    assert "xqpatient" not in tab.content()

    tab.get_by_label("In the project").select_option(label="blog")
    expect(tab.locator("#briefing")).to_contain_text("Hugo")
    expect(tab.get_by_role("main")).to_contain_text("Nothing here is withheld")
    expect(tab.locator("#injection")).to_have_count(0)


def test_the_overview_has_the_chart_the_graph_workflows_and_each_fault_with_its_remedy(tab, owner, tmp_path):
    owner.as_agent("gemini-cli-mcp-client").add_relation("checkout", "calls", "billing")
    owner.as_agent("cursor-vscode", project="blog").add_relation("billing", "stores in", "Postgres")
    flow = {"name": "release", "initial": "draft", "states": {"draft": {"next": ["live"]}, "live": {}}}
    with InternalVault.open(project="elsewhere") as elsewhere:
        elsewhere.add_workflow(flow)
        elsewhere.advance_workflow("release", "live")
    go_to(tab, "Overview")
    expect(tab.locator(".legend > span")).to_have_text(["Gemini CLI 1", "Cursor 1"])
    expect(tab.locator("[aria-current=step]")).to_have_text("live")
    faults = tab.locator(".health .warning")
    expect(faults).to_contain_text(["memseal key recovery", "memseal backup FILE", "memseal install"])

    code = owner.recovery_code()["code"]
    owner.backup(tmp_path / "backup")
    owner.sync(str(tmp_path / "replica"))
    go_to(tab, "Overview")
    expect(faults).to_contain_text(["memseal install"])
    expect(faults).to_have_count(1)
    expect(tab.locator(".health")).to_contain_text("Last synced on")
    assert code not in tab.content()

    follow(tab, "checkout")
    expect(tab.locator(".graph a text")).to_have_text(["checkout", "billing"])
    follow(tab, "billing")
    expect(tab.locator(".graph a")).to_have_count(3)
    follow(tab, "billing stores in Postgres")
    expect(tab.get_by_role("article")).to_contain_text("billing stores in Postgres")


def test_the_policys_switches(tab, owner, user_home):
    owner.set_policy("mask", "phone")
    owner.store("Something in the shop")
    transcripts.codex(user_home, user_home, "a", [("Long ago", "Yes.", "2020-01-01T00:00:00Z")])
    owner.import_conversations()
    go_to(tab, "Overview")

    def flip(label):
        tab.get_by_role("switch", name=label).click()
        settle(tab)

    flip("Mask email")
    assert owner.policy()["mask"] == ["phone", "email"]
    expect(tab.get_by_role("switch", name="Mask email")).to_be_checked()
    expect(tab.get_by_role("switch", name="Mask email")).to_be_focused()
    press(tab, "Undo")
    assert owner.policy()["mask"] == ["phone"]
    flip("Agents may read private")
    assert "pii" not in owner.policy()["agents_read"]
    press(tab, "Turn on")
    assert "pii" in owner.policy()["agents_read"]
    flip("Agents may read private")
    press(tab, "Undo")
    press(tab, "Cancel")
    assert "pii" not in owner.policy()["agents_read"]
    tab.get_by_text("Paused projects").click()
    flip("Pause shop")
    assert owner.policy()["paused_projects"] == ["shop"]

    days = tab.get_by_role("textbox", name="Days to keep conversations")
    days.fill("soon")
    type_key(tab, "Enter")
    expect(tab.get_by_role("main").get_by_role("alert")).to_contain_text("whole number")
    expect(days).to_have_value("soon")
    days.fill("30")
    type_key(tab, "Enter")
    expect(tab.get_by_role("dialog")).to_contain_text("erases 1 older turn")
    transcripts.codex(user_home, user_home, "b", [("Also long ago", "Yes.", "2020-01-02T00:00:00Z")])
    owner.import_conversations()
    press(tab, "Erase for good")
    expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("more than was shown")
    assert owner.status()["turns"] == 2
    press(tab, "Cancel")
    days.press("Enter")
    settle(tab)
    press(tab, "Erase for good")
    assert (owner.status()["turns"], owner.policy()["conversation_days"]) == (0, 30)


def test_a_memory_is_found_opened_and_changed_by_keyboard_alone(tab, owner):
    owner.store("Standup is at nine")
    go_to(tab, "Memories")

    def tab_to(control):
        for _ in range(40):
            if control.evaluate("each => each === document.activeElement"):
                return type_key(tab, "Enter")
            tab.keyboard.press("Tab")
        pytest.fail("Tab never reaches it")

    tab_to(listed(tab))
    tab_to(tab.get_by_role("button", name="Edit"))
    tab.keyboard.press("End")
    tab.keyboard.type(" thirty")
    tab_to(tab.get_by_role("button", name="Save"))
    assert everything(owner) == ["Standup is at nine thirty"]
    expect(tab.get_by_role("button", name="Edit")).to_be_focused()


def every_screen(tab, *, entity):
    """Shows each screen and each kind of dialog in turn."""
    for screen in ("Review", "What agents see", "Overview"):
        go_to(tab, screen)
        yield screen
    follow(tab, entity)
    yield "graph"
    go_to(tab, "Conversations")
    yield "conversations"
    listed(tab).first.click()
    settle(tab)
    yield "conversation"
    go_to(tab, "Memories")
    tick(tab, "Choose all")
    yield "memories"
    press(tab, "Erase")
    yield "erase"
    press(tab, "Cancel")
    tab.locator(".rows li:has(.badge.good) a").first.click()
    press(tab, "Unpin")
    yield "memory"
    for button in ("Edit", "Move"):
        press(tab, button)
        yield button
        press(tab, "Cancel")


def test_in_the_demo_every_screen_is_labelled_legible_and_fits_400_pixels_in_both_themes(
    chromium, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path / "temporary"))
    temporary.mkdir()
    with page_command("demo", "--ui", "--no-browser") as (process, link):
        with chromium.new_context() as context, watched(context, link) as tab:
            for screen in every_screen(tab, entity="checkout"):
                for width, theme in ((400, "dark"), (1280, "light")):
                    tab.set_viewport_size({"width": width, "height": 800})
                    tab.emulate_media(color_scheme=theme)
                    assert tab.evaluate(FAULTS) == [], (screen, theme)
            go_to(tab, "Memories")
            expect(listed(tab).filter(has_text="Acme Pay")).to_have_css("direction", "rtl")
            light = tab.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")
            press(tab, "Light or dark")
            tab.reload()
            expect(tab.locator("body")).not_to_have_css("background-color", light)
        process.terminate()
        assert process.wait(30) == 0
    assert list(temporary.iterdir()) == []
    assert not (Path.home() / ".memseal").exists()
    assert not (Path.home() / ".config").exists()


def test_stored_text_is_never_markup_or_script_and_loads_nothing(tab, user_home):
    markup = "\"'><xq-tag onclick=alert(1)>{{ 7*7 }}"
    text = f"</textarea></title>{markup}<script>alert(1)</script><img src=/icon.svg> " + "w" * 200
    markdown = f"![{markup}](/icon.svg) [go](/review) [x](javascript:alert(1)) <http://127.0.0.1/>\n```{markup}\n{text}"
    with InternalVault.open(project=markup, client=markup) as owner:
        old = owner.store(f"Earlier {text}").id
        id = owner.store(text, tags=[markup], evidence=text, supersedes=old).id
        owner.pin(id)
        owner.add_relation(f"node{markup}", markup, "other", memories=[id])
        owner.propose(f"Proposed {text}", [id])
        owner.add_workflow({"name": "flow", "initial": "a", "states": {"a": {}}})
        owner.advance_workflow("flow", note=text)
        transcripts.codex(user_home, user_home, "a", [(text, markdown, MARCH)])
        owner.import_conversations()
    tab.set_viewport_size({"width": 400, "height": 800})
    for screen in every_screen(tab, entity="node"):
        assert tab.locator("xq-tag, main script, main img, dialog img, .prose a, [onclick]").count() == 0, screen
        assert markup in tab.locator("#page").text_content(), screen
        assert tab.evaluate(FAULTS) == [], screen
    press(tab, "Edit")
    expect(tab.get_by_label("Text")).to_have_value(text)


def test_the_browser_keeps_no_private_text(playwright, chromium, site, owner, user_home, tmp_path):
    owner.as_agent("agent", project="xqproject").store("The xqmemory is here", tags=["xqtag"])
    owner.add_relation("xqentity", "is", "there")
    profile, seen = tmp_path / "profile", []
    context = playwright.chromium.launch_persistent_context(profile, **launch_options(user_home))
    with context, watched(context, site.new_link()) as tab:
        context.on("request", lambda request: seen.append(request.url))
        tab.on("framenavigated", lambda frame: seen.append(frame.url))
        tab.get_by_label("Project").select_option(label="xqproject")
        tab.get_by_label("Tag").select_option(label="xqtag")
        tab.get_by_role("searchbox").fill("xqmemo")
        tab.keyboard.press("Enter")
        expect(tab.locator("mark")).to_have_text("xqmemory")
        follow(tab, "xqmemory")
        seen.append(tab.title())
        press(tab, "Edit")
        tab.get_by_label("Tags").fill("xqtyped")
        press(tab, "Save")
        go_to(tab, "Overview")
        follow(tab, "xqentity")
        seen.append(tab.title())
        tab.reload()
        expect(tab.get_by_role("heading", level=1)).to_have_text("xqentity")
        assert tab.evaluate("[Object.keys(sessionStorage), Object.keys(localStorage)]") == [["key"], []]
        assert context.cookies() == []
    words = ("xqproject", "xqmemo", "xqtag", "xqtyped", "xqentity")
    written = b"".join(path.read_bytes() for path in profile.rglob("*") if path.is_file()) + " ".join(seen).encode()
    assert b"/graph?at=" in (profile / "Default/History").read_bytes()
    assert [word for word in words if word.encode() in written or word.encode("utf-16-le") in written] == []


def test_a_page_on_another_port_can_use_nothing_that_the_link_gave(tab, owner, tmp_path):
    owner.store("The xqmemory is here")
    own = tab.url.removesuffix("/memories")
    (tmp_path / "index.html").write_text(f'<link rel="icon" href="data:,"><iframe src="{own}/memories"></iframe>')
    asking = """own => fetch(own + "/show", {method: "POST", credentials: "include", body: "url=/memories"})
        .then(response => response.text(), () => "refused")"""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        state = tab.context.storage_state()
        with tab.context.browser.new_context(storage_state=state) as context:
            stranger = context.new_page()
            stranger.goto(f"http://127.0.0.1:{other.server_port}/")
            assert stranger.evaluate(asking, own) == "refused"
            assert "memseal" not in stranger.frames[1].title()
            stranger.goto(f"{own}/memories")
            expect(stranger.get_by_role("heading")).to_have_text("The page is locked")
        other.shutdown()
    assert state == {"cookies": [], "origins": []}


def test_a_request_that_breaks_loses_neither_the_page_nor_what_was_typed(tab, owner):
    press(tab, "Add a memory")
    tab.get_by_label("What should").fill("Typed with care")
    tab.route("**/do", lambda route: route.abort("aborted"), times=1)
    press(tab, "Add")
    expect(tab.get_by_role("dialog").get_by_role("alert")).to_contain_text("interrupted")
    press(tab, "Add")
    assert everything(owner) == ["Typed with care"]


@pytest.mark.parametrize("by", ["idling", "its button"])
def test_once_it_locks_nothing_private_stays_on_the_screen(chromium, owner, clock, by):
    owner.store("The xqmemory is here")
    with site_of(Settings.from_environment()._replace(clock=clock)) as site, chromium.new_context() as context:
        with watched(context, site.new_link()) as tab:
            expect(listed(tab)).to_have_count(1)
            if by == "idling":
                clock.shift += 901
            else:
                tab.get_by_role("button", name="Lock").click()
            expect(tab.get_by_role("heading")).to_have_text("The page is locked")
            assert "xqmemory" not in tab.content()
            tab.reload()
            expect(tab.get_by_role("heading")).to_have_text("The page is locked")
            tab.goto(site.new_link())
            expect(listed(tab)).to_have_count(1)
        site.stop()
        wait_for(tab.get_by_role("heading", name="The page has ended").is_visible)
        assert "xqmemory" not in tab.content()
