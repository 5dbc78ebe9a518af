"""Telling which models Ollama passes on to its own servers, though it answers for them on loopback."""

import json
from contextlib import suppress


def is_cloud_name(model: str) -> bool:
    """As in `glm-4.6:cloud` and `gpt-oss:120b-cloud`. Ollama passes these on even if it does not list them."""
    _, colon, tag = model.lower().rpartition(":")
    return bool(colon) and (tag.strip() == "cloud" or tag.strip().endswith("-cloud"))


def listing_url(endpoint_url: str) -> str:
    return f"{endpoint_url.removesuffix('/v1')}/api/tags"


def is_listed_as_remote(model: str, listing: bytes) -> bool:
    """A copy of a cloud model, or one that is built on it, can have any name. Other servers send no such list."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        remote = [each["name"] for each in json.loads(listing)["models"] if each.get("remote_host")]
        return _short_name(model) in map(_short_name, remote)
    return False


def _short_name(model: str) -> str:
    """The same for each spelling of one model: in any case, and with or without registry, publisher and `:latest`."""
    return model.strip().lower().rpartition("/")[2].removesuffix(":latest")
