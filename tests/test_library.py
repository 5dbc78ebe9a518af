"""The library as a programmer meets it: in `help()`, in an editor, and inside a program of their own."""

import copy
import dataclasses
import inspect
import json
import pickle
import subprocess
import sys
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest
from huggingface_hub import constants
from interface_replies import results_of_methods

from vault import Similar, Vault, errors
from vault.search.embedding import default

METHODS = {name: getattr(Vault, name) for name in dir(Vault) if not name.startswith("_")}


def misfits(value, hint, path):
    """The paths at which `value` is not as `hint` says. A key that the type does not name is a misfit too."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return []
    if origin in (Union, UnionType):
        return min((misfits(value, member, path) for member in arguments), key=len)
    if origin is Literal:
        return [] if value in arguments else [path]
    if not isinstance(value, dict if is_typeddict(hint) else origin or hint):
        return [path]
    if is_typeddict(hint) or dataclasses.is_dataclass(hint):
        hints, members = get_type_hints(hint), value if is_typeddict(hint) else vars(value)
        if not getattr(hint, "__required_keys__", set()) <= members.keys() <= hints.keys():
            return [path]
        return [bad for name, member in members.items() for bad in misfits(member, hints[name], f"{path}.{name}")]
    items = value.values() if origin is dict else value if origin is list else []
    return [bad for item in items for bad in misfits(item, arguments[-1], f"{path}[]")]


@pytest.mark.parametrize("name", METHODS)
def test_a_method_has_its_own_name_signature_docstring_and_a_named_result(name):
    method = METHODS[name]
    assert method.__qualname__ == f"Vault.{name}"
    assert inspect.getdoc(method)
    parameters = inspect.signature(method).parameters
    assert not {"context", "arguments", "options"} & parameters.keys()
    hints = get_type_hints(method)
    assert hints.keys() == parameters.keys() - {"self"} | {"return"}
    assert "Any" not in str(hints["return"])


def test_every_result_is_as_its_type_says_and_every_dict_is_json(monkeypatch):
    monkeypatch.setenv("MEMSEAL_PROJECT", "shop")
    results = results_of_methods()
    for name, result in results:
        assert misfits(result, get_type_hints(METHODS[name])["return"], name) == []
        if not dataclasses.is_dataclass(result):
            assert json.loads(json.dumps(result)) == result, name
    assert any(candidate["similar"] for candidate in dict(results)["review"]["candidates"])


def test_a_similar_memory_in_a_review_reads_the_same_as_an_object_and_as_json(vault):
    id = vault.store("Releases go out on Thursdays").id
    vault.propose("Releases go out every Thursday", [id])
    [found] = vault.review()["candidates"][0]["similar"]
    found.score = 0.8
    for similar in (found, copy.deepcopy(found), pickle.loads(pickle.dumps(found)), dataclasses.replace(found)):
        assert isinstance(similar, Similar)
        assert similar.id == id
        as_json = json.loads(json.dumps(similar))
        assert (as_json["id"], as_json["text"], as_json["score"]) == (id, "Releases go out on Thursdays", 0.8)
        assert dataclasses.asdict(similar) == dict(similar)


def test_a_fault_of_the_file_system_is_one_of_our_errors(vault):
    with pytest.raises(errors.StorageError):
        vault.export("no-such-folder/export.json")


EMBEDDING_PROGRAM = """
import os
before = dict(os.environ)
import vault, vault.workflow
assert dict(os.environ) == before, "on import"
with vault.Vault.open() as memory:
    assert memory.store("Releases go out on Thursdays").warnings == []
    memory.reembed()
assert dict(os.environ) == before, "in use"
"""


@pytest.mark.parametrize("own_setting", [None, "0"])
def test_a_program_keeps_its_environment(monkeypatch, own_setting):
    for name in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)
        if own_setting:
            monkeypatch.setenv(name, own_setting)
    subprocess.run([sys.executable, "-c", EMBEDDING_PROGRAM], check=True)


def test_the_hubs_client_has_its_telemetry_off_by_the_time_it_downloads(monkeypatch, tmp_path):
    was_off = []
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty-cache"))
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, **__: was_off.append(constants.HF_HUB_DISABLE_TELEMETRY)
    )
    default.download(lambda *_: None)
    assert was_off == [True] * len(default.FILES)
