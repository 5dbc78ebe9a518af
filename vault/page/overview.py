"""The overview, and the graph's own screen, to which it leads."""

from datetime import datetime

from vault.page import chart, graph_picture, health_report, switches
from vault.page.visit import Place, Screen, Visit

_MOST_MEMORIES_SHOWN = 50


def overview(visit: Visit, place: Place) -> Screen:
    vault = visit.vault
    status, projects, activity = vault.status(), visit.projects(), visit.cached(vault.activity, "activity")
    today = datetime.fromtimestamp(vault.now() / 1000).date()
    return Screen(
        "overview.html",
        status=status,
        pauses=vault.pauses([each["name"] for each in projects["projects"]]),
        projects_in_use=sum(bool(each["memories"] or each.get("turns")) for each in projects["projects"]),
        charts=chart.draw({"Memories": activity.memories, "Turns": activity.turns}, today),
        picture=graph_picture.draw(vault.graph(all_projects=True)),
        workflows=vault.workflows_of_all_projects(),
        health=health_report.worst_first(visit, status),
        policy=vault.policy(),
        switches=switches.SWITCHES,
    )


def graph(visit: Visit, place: Place) -> Screen:
    name = place.get("entity")
    found = visit.vault.graph(name, all_projects=True)
    own = next((each for each in found["entities"] if each["name"].casefold() == (name or "").casefold()), None)
    memories = visit.memories(own["memories"][:_MOST_MEMORIES_SHOWN] if own else [])
    return Screen("graph.html", graph=found, entity=own, memories=memories, picture=graph_picture.draw(found))
