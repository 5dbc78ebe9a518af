"""obstore's client for a bucket, made only from what the vault keeps, and what may be said of its errors."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from vault.errors import RemoteError
from vault.sync import strays

# The first is obstore's account of a 301 from AWS. The others are the codes of AWS, Garage and R2.
_WRONG_REGION = re.compile(
    "redirect without LOCATION"
    "|<Code>(AuthorizationHeaderMalformed|IllegalLocationConstraintException|InvalidRegionName)</Code>"
)
_one_thread_at_a_time = threading.Lock()


def client(url: str, kept: dict[str, str]) -> Any:
    from obstore.store import S3Store

    # Some stores have no bulk delete, and we delete one object at a time anyway.
    config: Any = {"region": "us-east-1", "disable_bulk_delete": True, **kept}
    with _aws_variables_hidden():
        return S3Store.from_url(
            url,
            config=config,
            client_options={"allow_http": kept.get("endpoint", "").startswith("http:"), "timeout": "120s"},
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=60)},
        )


@contextmanager
def _aws_variables_hidden() -> Iterator[None]:
    """obstore reads them whenever a client is made, and has no setting that would undo each.

    They stay in `os.environ`, so other threads of a program that embeds us go on seeing them.
    """
    with _one_thread_at_a_time:
        names = [name for name in list(os.environ) if name.startswith("AWS_")]
        try:
            for name in names:
                os.unsetenv(name)
            yield
        finally:
            for name in names:
                if (value := os.environ.get(name)) is not None:
                    os.putenv(name, value)


def error_code(error: Exception) -> str | None:
    """Such as `NoSuchBucket`. The rest of a bucket's message can quote credentials."""
    found = re.search(r"<Code>([A-Za-z]{1,50})</Code>", str(error))
    return found[1] if found else None


def explain(url: str, error: Exception) -> RemoteError:
    from obstore import exceptions

    text = str(error)
    if isinstance(error, exceptions.InvalidPathError) and (odd := re.search(r'\n +path: "(.*)",', text)):
        # obstore drops the whole page of a listing for it, so it cannot be passed over.
        return RemoteError(
            f"{url} cannot be listed, because of the odd name of {strays.shown(odd[1])}.",
            "delete that object from the bucket, then sync again; nothing is lost",
        )
    code = f" ({code})" if (code := error_code(error)) else ""
    if _WRONG_REGION.search(text):
        named = re.search(r"<Region>([a-z0-9-]{1,30})</Region>", text)
        region = named[1] if named else "the bucket's region"
        return RemoteError(
            f"{url} seems to be in another region{code}.",
            f"set AWS_REGION to {region}, and give `memseal sync` or `memseal link` the address again; nothing is lost",
        )
    is_refusal = isinstance(error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError)
    cause = "refused access" if is_refusal or "403 Forbidden" in text else "cannot be reached or written"
    return RemoteError(
        f"{url} {cause}{code}.",
        "check the address, the credentials and the connection, then sync again; nothing is lost. "
        f"Changed AWS_* variables count only once you give the address again, as in `memseal sync {url}`",
    )
