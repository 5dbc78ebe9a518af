import os
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import numpy as np
import openai_server
import pytest
from support import (
    MEMSEAL,
    Server,
    data,
    everything,
    fake_token,
    filler,
    import_texts,
    missing,
    store_of,
    texts,
    wait_for,
)

from vault import errors
from vault.base.endpoint import Endpoint
from vault.search.embedding import default, remote, transformer

SHIPPING = "Releases go out on Thursdays"


@pytest.fixture
def extra():
    find_spec("sentence_transformers") or missing("sentence-transformers")


@pytest.fixture
def endpoint(monkeypatch):
    """Serves the default model's vectors backwards, so that mixing the two would show, and lists them out of order."""
    embedder = default.DefaultEmbedder()

    def answer(request):
        vectors = embedder.passages(request["input"])[:, :83:-1]
        return {"data": [{"index": i, "embedding": vector.tolist()} for i, vector in enumerate(vectors)][::-1]}

    with openai_server.running(answer, monkeypatch) as server:
        yield server


def vector_models(vault):
    with store_of(vault).reading() as tx:
        return tx.column("SELECT DISTINCT length(vector) FROM vectors")


def test_the_default_model_agrees_with_sentence_transformers(extra):
    samples = [*filler(20), "Zoé adore la crème brûlée", " ".join(filler(14, seed=2))]
    reference = transformer.TransformerEmbedder("sentence-transformers/all-MiniLM-L6-v2", online=True)
    cosines = np.sum(default.DefaultEmbedder().passages(samples) * reference.passages(samples), axis=1)
    assert cosines.min() > 0.97
    assert cosines.mean() > 0.98


def test_a_model_file_that_fails_its_checksum_is_not_loaded(vault, monkeypatch, tmp_path):
    for name in default.FILES:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(default.path_of(name), tmp_path / name)
    with (tmp_path / "tokenizer.json").open("a") as file:
        file.write(" ")
    monkeypatch.setattr(default, "path_of", lambda name: tmp_path / name)
    assert "checksum" in vault.store("A fact").warnings[0]


def test_the_first_recall_downloads_the_model_with_progress_and_a_write_does_not(tmp_path):
    script = (
        "from vault import Vault; steps = set(); vault = Vault.open(progress=lambda step, *_: steps.add(step));"
        "assert vault.store('Releases go out on Thursdays').warnings and not steps;"
        "assert vault.recall('when do we ship?').memories and 'Downloading the model' in steps"
    )
    subprocess.run(
        [sys.executable, "-c", script], env={**os.environ, "HF_HUB_CACHE": str(tmp_path / "cache")}, check=True
    )


def test_with_the_multilingual_model_an_english_question_finds_german_and_japanese(extra, vault):
    german, japanese = "Meine Tochter hat eine Erdnussallergie", "私の犬は毎朝公園を散歩します"
    import_texts(vault, [*filler(300), german, japanese])
    vault.reembed("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    assert texts(vault.recall("what is my child allergic to?", 1)) == [german]
    assert texts(vault.recall("where does the dog go for walks?", 1)) == [japanese]


def test_a_model_with_prompts_and_crowded_vectors_is_served_by_the_same_scan_and_weights(
    extra, open_vault, monkeypatch
):
    monkeypatch.setenv("MEMSEAL_MODEL", "intfloat/e5-small-v2")
    vault = open_vault()
    import_texts(vault, [*filler(400), "My daughter is allergic to peanuts"])
    monkeypatch.delenv("MEMSEAL_MODEL")
    assert open_vault().status()["model"] == "intfloat/e5-small-v2"
    assert texts(vault.recall("which food can my child not eat?", 1)) == ["My daughter is allergic to peanuts"]
    assert "weak" in vault.recall("how tall is the Eiffel tower?").warnings[0]
    embedder = transformer.TransformerEmbedder("intfloat/e5-small-v2")
    assert embedder.query("x").vectors[0] == pytest.approx(embedder._encode(["query: x"], None)[0], abs=1e-5)
    assert embedder.passages(["x"])[0] == pytest.approx(embedder._encode(["passage: x"], None)[0], abs=1e-5)


def test_the_reranker_adds_its_own_part(extra, vault):
    import_texts(vault, [*filler(40), SHIPPING])
    found = vault.recall("on which day do releases go out?", 3, rerank=True, explain=True).memories
    assert len(found) == 3
    assert found[0].text == SHIPPING
    assert found[0].parts["rerank"] > 0 > found[2].parts["rerank"]


def test_a_server_follows_a_move_with_no_restart_and_no_variables(endpoint, vault):
    secret = fake_token()
    import_texts(vault, [*filler(100), f"{SHIPPING} {secret}"])
    with Server(env={name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}) as server:
        for model, dimensions in (("openai:small", 300), ("default", 384)):
            server.call("recall_memory", query="warm up")
            assert vault.reembed(model)["pending_vectors"] == 0
            server.call("store_memory", content=f"Stored under {model}")
            reply = server.call("recall_memory", query=f"when do we ship? {secret}")
            assert reply["memories"][0]["text"].startswith(SHIPPING)
            assert vector_models(vault) == [dimensions]
    assert endpoint.keys == {"Bearer made-up-key"}
    assert "when do we ship" in str(endpoint.requests)
    assert secret not in str(endpoint.requests)


def test_a_killed_move_leaves_the_old_model_serving_and_resumes(endpoint, vault):
    import_texts(vault, [*filler(700), SHIPPING])
    endpoint.spoil = lambda reply: time.sleep(5 * (len(endpoint.requests) > 10)) or reply
    mover = subprocess.Popen([*MEMSEAL, "reembed", "openai:small"])
    wait_for(lambda: len(endpoint.requests) > 10)
    mover.kill()
    mover.wait()
    assert texts(vault.recall("when do we ship?", 1)) == [SHIPPING]
    assert "under way" in str(vault.status()["warnings"])
    endpoint.spoil, endpoint.requests = (lambda reply: reply), []
    assert data("reembed")["model"] == "openai:small"
    assert vector_models(vault) == [300]
    assert sum(len(request["input"]) for request in endpoint.requests) == 1 + 701 - 512  # and a probe


FAULTS = {
    "time-out": lambda reply: time.sleep(1) or reply,
    "429": lambda reply: 429,
    "short": lambda reply: {"data": reply["data"][1:]},
    "not JSON": lambda reply: b"<html>",
    "wrong dimension": lambda reply: {"data": [{**each, "embedding": [1.0, 2.0]} for each in reply["data"]]},
    "not numbers": lambda reply: {"data": [{**each, "embedding": [None] * 300} for each in reply["data"]]},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_endpoint_loses_nothing(endpoint, vault, monkeypatch, fault):
    vault.reembed("openai:small")
    monkeypatch.setattr(remote, "SECONDS_IN_A_CALL", 0.3)
    endpoint.spoil = FAULTS[fault]
    assert vault.store(SHIPPING).warnings
    assert vault.status()["pending_vectors"] == 1
    result = vault.recall("releases")
    assert texts(result) == [SHIPPING]
    assert "keywords only" in result.warnings[0]
    monkeypatch.setattr(remote, "SECONDS_IN_A_CALL", 5)
    endpoint.spoil = lambda reply: reply
    assert texts(vault.recall("when do we ship?")) == [SHIPPING]
    assert vault.status()["pending_vectors"] == 0


def test_a_move_waits_out_a_429(endpoint, vault):
    vault.store(SHIPPING)
    endpoint.spoil = lambda reply: 429 if len(endpoint.requests) % 2 else reply
    assert vault.reembed("openai:small")["pending_vectors"] == 0


def test_an_endpoint_elsewhere_needs_consent_and_status_shows_it(open_vault, endpoint, monkeypatch):
    monkeypatch.setattr("vault.base.endpoint.is_loopback", lambda host: False)
    vault = open_vault()
    vault.store(SHIPPING)
    with pytest.raises(errors.RefusedError, match="--allow-remote"):
        vault.reembed("openai:small")
    assert endpoint.requests == []
    vault.reembed("openai:small", allow_remote=True)
    status = vault.status()
    assert status["endpoint"] == {"url": endpoint.url, "remote": True}
    assert "made-up-key" not in str(status)
    assert everything(vault) == [SHIPPING]


def test_a_model_whose_size_has_changed_is_mended_as_the_warning_says(endpoint, vault):
    vault.store(SHIPPING)
    vault.reembed("openai:small")
    endpoint.spoil = lambda reply: {"data": [{**each, "embedding": each["embedding"][:200]} for each in reply["data"]]}
    assert "reembed" in vault.recall("releases").warnings[0]
    vault.reembed("openai:small")
    assert vector_models(vault) == [200]
    assert vault.recall("releases").warnings == []


def test_a_text_that_the_endpoint_rejects_holds_up_no_other(endpoint, vault):
    import_texts(vault, ["xqpoison", *filler(100)])
    endpoint.spoil = lambda reply: 400 if "xqpoison" in endpoint.requests[-1]["input"] else reply
    assert vault.reembed("openai:small")["pending_vectors"] == 1
    assert texts(vault.recall("xqpoison please", 1)) == ["xqpoison"]


def test_text_for_this_machine_follows_no_redirect_and_passes_no_proxy(monkeypatch):
    asked = []

    class Redirecting(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)  # as a proxy it would be given the whole address
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(307)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Redirecting) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", url)
        with pytest.raises(errors.RemoteError, match="307"):
            Endpoint(url, None).post("embeddings", {}, seconds=20)
        server.shutdown()
    assert asked == ["/embeddings"]
