"""What agents see in a project: the briefing, and what a prompt would inject."""

from vault.base import token_estimate
from vault.base.vocabulary import BRIEFING_TOKENS
from vault.page.visit import Place, Screen, Visit, as_choice, chosen_project


def what_agents_see(visit: Visit, place: Place) -> Screen:
    projects = visit.projects()
    largest = max(projects["projects"], key=lambda each: each["memories"], default=None)
    choice = place.get("project") or as_choice(projects["current"] or (largest["name"] if largest else None))
    project = chosen_project(choice) or None
    # In the folder that the page was started from, its work tree and any parent projects count too.
    vault = visit.vault if project == projects["current"] else visit.working_in(project)
    prompted = vault.what_a_prompt_injects(place["prompt"]) if "prompt" in place else None
    return Screen(
        "agents.html",
        projects=projects,
        project=choice,
        briefed=vault.what_agents_are_briefed(),
        most_tokens=BRIEFING_TOKENS,
        prompted=prompted,
        prompt_tokens=token_estimate.estimate(prompted.injected) if prompted else 0,
    )
