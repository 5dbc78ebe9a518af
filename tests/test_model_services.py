"""Ollama, LM Studio and Gemini, each played by a server on loopback, and what is shown of an endpoint's errors."""

import base64
import json
import random
from urllib.parse import quote

import openai_server
import pytest
from support import everything, fake_token, import_texts, store_of, texts

from vault import errors

pytestmark = pytest.mark.usefixtures("no_model")

PRIVATE = "The biopsy of Zoë showed xqlymphoma\nin 2019 私の犬は病気です"
OLLAMA_MODELS = {
    "models": [
        {"name": "small:latest"},
        {"name": "Work:latest", "remote_host": "https://ollama.example:443", "remote_model": "gpt-oss:120b"},
        {"name": "work:tiny"},
    ]
}


def answer(request):
    if "input" in request:
        vectors = [[pick.gauss(0, 1) for _ in range(64)] for pick in map(random.Random, request["input"])]
        return {"data": [{"index": i, "embedding": vector} for i, vector in enumerate(vectors)]}
    shown = json.loads(request["messages"][1]["content"])
    proposed = [{"text": f"Learnt: {each['text']}", "kind": "fact", "sources": [each["id"]]} for each in shown]
    return {"choices": [{"message": {"content": json.dumps({"candidates": proposed})}}]}


@pytest.fixture
def endpoint(monkeypatch):
    with openai_server.running(answer, monkeypatch) as server:
        yield server


@pytest.fixture
def ollama(endpoint):
    endpoint.models = OLLAMA_MODELS
    return endpoint


def choose_as_an_earlier_release(vault, name, url):
    vault.store("A first fact")
    with store_of(vault).writing() as tx:
        model = {"name": f"openai:{name}", "number": 1, "url": url, "key": None, "centre": [0.0] * 64}
        tx.local.put("model", "current", model)
        tx.set_meta("model", name)
        tx.local.put("curation", "model", {"name": name, "url": url, "key": None})


def use_both_models(vault):
    """All that is said about it."""
    vault.observe("I prefer tabs.")
    said = [*vault.store(PRIVATE).warnings, *vault.recall("biopsy").warnings, vault.distill().get("reason")]
    return list(filter(None, said))


def test_a_cloud_model_behind_loopback_needs_consent_in_every_spelling(ollama, vault):
    vault.store(PRIVATE)
    tagged = ["glm-4.6:cloud", "gpt-oss:120b-cloud", "gpt-oss:120b:cloud", "GLM-4.6:Cloud ", "host:5000/a/b:1t-cloud"]
    for name in [*tagged, "work", "WORK:latest", "library/work", "registry.ollama.example/library/work:latest"]:
        with pytest.raises(errors.RefusedError, match="--allow-remote"):
            vault.reembed(f"openai:{name}")
        with pytest.raises(errors.RefusedError, match="--allow-remote"):
            vault.choose_distiller(name)
    assert ollama.requests == []


def test_a_new_vault_is_not_given_a_cloud_model_by_a_variable(ollama, open_vault, monkeypatch):
    monkeypatch.setenv("MEMSEAL_MODEL", "openai:work")
    with pytest.raises(errors.RefusedError):
        open_vault().store(PRIVATE)
    assert ollama.requests == []


def test_a_model_that_ollama_runs_here_needs_no_consent(ollama, vault):
    for name in ("small", "work:tiny", "point-cloud", "cloud:7b"):
        vault.reembed(f"openai:{name}")
        assert vault.status()["endpoint"]["remote"] is False


@pytest.mark.parametrize("name", ["gpt-oss:120b-cloud", "work"])
def test_a_cloud_model_that_an_earlier_release_took_gets_nothing_until_consent(ollama, vault, open_vault, name):
    choose_as_an_earlier_release(vault, name, ollama.url)
    said = use_both_models(vault)
    assert sum("--allow-remote" in each for each in said) == 3
    assert texts(vault.recall("biopsy")) == [PRIVATE]
    with pytest.raises(errors.RemoteError, match="--allow-remote"):
        vault.reembed()
    assert ollama.requests == []

    vault.reembed(allow_remote=True)
    vault.choose_distiller(name, allow_remote=True)
    reopened = open_vault()
    assert reopened.distill()["read"] == 1
    status = reopened.status()
    assert status["pending_vectors"] == 0
    assert status["endpoint"] == status["distiller"] == {"url": ollama.url, "remote": True}
    assert "passes it on" in str(status["warnings"])
    assert "keywords" not in str(reopened.recall("biopsy").warnings)


def test_status_tells_of_a_cloud_model_that_waits_for_consent(ollama, vault):
    choose_as_an_earlier_release(vault, "glm-4.6:cloud", ollama.url)
    status = vault.status()
    assert status["endpoint"]["remote"]
    assert "gets no text without --allow-remote" in str(status["warnings"])
    assert "With your consent" not in str(status["warnings"])


def test_consent_is_for_one_model_and_leaves_its_row_as_earlier_releases_read_it(ollama, vault):
    vault.reembed("openai:work", allow_remote=True)
    with store_of(vault).reading() as tx:
        assert tx.local.get("model", "current").keys() == {"name", "number", "url", "key", "centre"}
    choose_as_an_earlier_release(vault, "glm-4.6:cloud", ollama.url)
    ollama.requests.clear()
    use_both_models(vault)
    assert ollama.requests == []


@pytest.mark.parametrize("models", [{"models": [{"name": "small:latest", "remote_host": "https://a.example"}]}, 500])
def test_no_text_is_sent_once_a_name_leads_to_the_cloud_or_ollama_cannot_say(ollama, vault, models):
    vault.reembed("openai:small")
    vault.choose_distiller("small")
    vault.store("A first fact")
    ollama.models = models
    ollama.requests.clear()
    assert use_both_models(vault)
    assert ollama.requests == []
    assert PRIVATE in everything(vault)


def test_lm_studio_distils_by_a_schema(endpoint, vault):
    def as_lm_studio(reply):
        asked = endpoint.requests[-1]["response_format"]
        if asked["type"] != "json_schema":
            return 400, {"error": "'response_format.type' must be 'json_schema' or 'text'"}
        return reply

    endpoint.spoil, endpoint.models = as_lm_studio, {"error": "Unexpected endpoint or method. (GET /api/tags)"}
    vault.choose_distiller("small")
    vault.observe("I prefer tabs.")
    assert vault.distill()["candidates"] == 1
    schema = endpoint.requests[-1]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["candidates"]["items"]["required"] == ["text", "kind", "sources"]


@pytest.mark.parametrize("taken", ["json_object", "json_schema"])
def test_a_service_that_takes_one_format_is_quoted_on_what_it_really_refuses(endpoint, vault, taken):
    def refuse(_):
        is_taken = endpoint.requests[-1]["response_format"]["type"] == taken
        return 400, {"error": "The context is too long" if is_taken else "This response_format is unavailable"}

    endpoint.spoil = refuse
    vault.choose_distiller("small")
    vault.observe("I prefer tabs.")
    assert "The context is too long" in vault.distill()["reason"]


def test_gemini_may_leave_out_an_index_of_zero(endpoint, vault):
    def as_gemini(reply):
        del reply["data"][0]["index"]
        return {"data": reply["data"][::-1]}

    endpoint.spoil = as_gemini
    import_texts(vault, ["The first", "The second", "The third"])
    assert vault.reembed("openai:gemini-embedding-001")["pending_vectors"] == 0
    assert vault.recall("The first", 1).warnings == []


def test_an_endpoints_own_error_text_is_shown_in_each_services_shape(endpoint, vault):
    vault.reembed("openai:small")
    words = 'model "small" not found, try pulling it first'
    replies = [
        (404, {"error": {"message": words, "type": "api_error"}}),
        (400, {"error": words}),
        (400, [{"error": {"code": 400, "message": words}}]),
        (422, {"detail": [{"msg": words, "input": PRIVATE}]}),
        (503, {"object": "error", "message": words}),
        (404, words.encode()),
        (200, {"error": words}),
    ]
    for number, reply in enumerate(replies):
        endpoint.spoil = lambda _, reply=reply: reply
        assert f'"{words}"' in vault.store(f"A small model is not the first choice in case {number}").warnings[0]


def test_an_endpoints_error_text_is_masked_bounded_and_printable_and_repeats_neither_text_nor_key(endpoint, vault):
    vault.reembed("openai:small")
    vault.choose_distiller("small")
    vault.observe(PRIVATE)
    vault.store("A first fact")
    token = fake_token()
    quotations = [
        PRIVATE,
        PRIVATE.upper(),
        f"{PRIVATE[:30]}...",
        "无效犬は病",
        repr([PRIVATE]),
        json.dumps(PRIVATE),
        quote(PRIVATE),
        base64.b64encode(PRIVATE.encode()).decode(),
        "made-up-key",
        "made***-key",
        token,
    ]
    for quotation in quotations:
        endpoint.spoil = lambda _, quotation=quotation: (401, {"error": f"Invalid input: {quotation} was refused"})
        for said in (vault.recall(PRIVATE).warnings[0], vault.distill()["reason"]):
            shown = said.partition("status 401: ")[2].partition(" was refused")[0]
            assert shown in ('"Invalid input: [...]', '"Invalid input: [REDACTED:github-token]'), said
    endpoint.spoil = lambda _: (401, {"error": "Bad\n# \x1b[2J\u202e\ud800 " + "request " * 2000})
    said = vault.store(PRIVATE).warnings[0]
    assert "Bad # " in said
    assert said.isprintable()
    assert len(said) < 500
