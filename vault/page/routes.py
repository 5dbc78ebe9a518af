"""The two things that the page's script asks for: to show a screen, and to do an action."""

from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import QueryParams

from vault import masking
from vault.base.replies import Reply
from vault.errors import NotFoundError, explained
from vault.page import (
    conversation_screens,
    memory_actions,
    memory_forms,
    memory_screens,
    overview,
    preview_screen,
    review_screen,
    switches,
    templating,
)
from vault.page.visit import Action, Done, Place, Screen, Visit

_FIRST_SECTION = "memories"
_SECTIONS: dict[str, Callable[[Visit, Place], Screen]] = {
    "memories": memory_screens.listed,
    "conversations": conversation_screens.listed,
    "review": review_screen.review,
    "agents": preview_screen.what_agents_see,
    "overview": overview.overview,
    "graph": overview.graph,
}
_ONE_OF_A_SECTION: dict[str, Callable[[Visit, Place, str], Screen]] = {
    "memories": memory_screens.one,
    "conversations": conversation_screens.one,
}


def _take_up_offer(visit: Visit, form: QueryParams) -> Done | Screen:
    name = form.get("offer", "")
    if not (step := visit.offered(name)):
        raise NotFoundError("That is no longer on offer.", "start again from the screen")
    done = step()
    visit.withdraw(name)
    return done


_ACTIONS: dict[str, Action] = {
    **memory_forms.ACTIONS,
    **memory_actions.ACTIONS,
    **conversation_screens.ACTIONS,
    **review_screen.ACTIONS,
    **switches.ACTIONS,
    "offer": _take_up_offer,
}


def _show(visit: Visit, form: QueryParams) -> Reply:
    """The screen at `url` or, given a form's fields too, that screen with those."""
    url = form.get("url", "")
    section, id = _section_and_id(url)
    typed = {name: value.strip() for name, value in form.items() if name != "url"}
    place = {name: value for name, value in typed.items() if value}
    if not typed:
        place = visit.place(QueryParams(urlsplit(url).query).get("at", ""))
    if section not in (_ONE_OF_A_SECTION if id else _SECTIONS):
        raise NotFoundError("There is no such screen.", "choose one from the menu")
    screen = _ONE_OF_A_SECTION[section](visit, place, id) if id else _SECTIONS[section](visit, place)
    own_url = visit.url(f"/{section}/{id}".rstrip("/"), **place)
    if not id:
        visit.last_list[section] = own_url
    return {"screen": _html(visit, screen, place=place), "url": own_url}


def _do(visit: Visit, form: QueryParams) -> Reply:
    if not (action := _ACTIONS.get(form.get("action", ""))):
        raise NotFoundError("There is no such action.", "reload the page")
    result = action(visit, form)
    if isinstance(result, Screen):
        return {"dialog": _html(visit, result)}
    notice = _html(visit, Screen("notice.html", done=result))
    return {"notice": notice, "url": _after(visit, form.get("url", ""), result)}


def _after(visit: Visit, url: str, done: Done) -> str:
    """A screen about one thing follows it to its new version, or gives way to its list."""
    section, id = _section_and_id(url)
    if id not in done.new_ids:
        return url
    return f"/{section}/{done.new_ids[id]}" if done.new_ids[id] else visit.last_list.get(section, f"/{section}")


def _section_and_id(url: str) -> tuple[str, str]:
    section, _, id = urlsplit(url).path.strip("/").partition("/")
    return section or _FIRST_SECTION, id


def _html(visit: Visit, screen: Screen, **more: object) -> str:
    return templating.render(screen.template, visit=visit, **screen.values, **more)


BY_PATH = {"/show": _show, "/do": _do}


def answer(path: str, visit: Visit, form: QueryParams) -> Reply:
    try:
        return BY_PATH[path](visit, form)
    except Exception as raised:  # noqa: BLE001 - a traceback could show private text
        error = explained(raised)
        return {"error": templating.render("error.html", cause=masking.mask(error.message).text, help=error.help)}
