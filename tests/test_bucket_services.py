"""Buckets that differ from the usual one, and variables that are meant for other programs."""

import os
import subprocess
import sys

import bucket_server
import pytest
from bucket_server import error

from vault import errors
from vault.custody.master_key import MasterKey
from vault.ledger import segments

pytestmark = pytest.mark.usefixtures("no_model")

URL = "s3://vaults/mine"


@pytest.fixture
def bucket(monkeypatch):
    with bucket_server.running(monkeypatch) as server:
        yield server


def readable_in(bucket, vault):
    key = MasterKey.from_recovery_code(vault.recovery_code()["code"])
    opened = (segments.unseal(sealed, key) for sealed in bucket.objects.values())
    return b"".join(record.content or b"" for segment in opened for record in segment.records)


def erase_what_was_synced(bucket, vault):
    private = vault.store("Diagnosis xqprivate").id
    vault.store("A fact that stays")
    vault.sync(URL)
    assert b"xqprivate" in readable_in(bucket, vault)
    vault.erase(private)


def test_an_erase_reaches_a_bucket_that_has_no_bulk_delete(bucket, vault):
    erase_what_was_synced(bucket, vault)
    assert vault.sync()["warnings"] == []
    assert b"xqprivate" not in readable_in(bucket, vault)
    assert b"A fact that stays" in readable_in(bucket, vault)


@pytest.mark.parametrize("cleaner", ["the same device", "a new device"])
def test_an_erased_object_that_failed_syncs_left_in_a_bucket_goes_at_the_next(bucket, vault, open_vault, cleaner):
    erase_what_was_synced(bucket, vault)
    bucket.refuse = lambda request: request.command == "DELETE" and (405, error("MethodNotAllowed"))
    for _ in range(2):
        assert "cannot be deleted (MethodNotAllowed)" in vault.sync()["warnings"][0]
    assert b"xqprivate" in readable_in(bucket, vault)
    bucket.refuse = lambda request: None
    if cleaner == "a new device":
        open_vault("new").link(URL, vault.recovery_code()["code"])
    else:
        vault.sync()
    assert b"xqprivate" not in readable_in(bucket, vault)
    assert b"A fact that stays" in readable_in(bucket, vault)
    assert vault.sync()["warnings"] == []
    assert vault.status()["sync"]["last_error"] is None


def test_no_variable_overrides_or_adds_to_what_the_vault_keeps(bucket, vault, open_vault, monkeypatch):
    vault.sync(URL)
    usual = set().union(*bucket.headers)
    with bucket_server.running(monkeypatch) as other:
        meant_for_others = {
            "AWS_ENDPOINT_URL_S3": other.url,
            "AWS_PROXY_URL": other.url,
            "AWS_ACCESS_KEY_ID": "xqother",
            "AWS_SESSION_TOKEN": "xqother",
            "AWS_TOKEN": "xqother",
            "AWS_REGION": "xqother",
            "AWS_SERVER_SIDE_ENCRYPTION": "aws:kms",
            "AWS_SSE_KMS_KEY_ID": "xqother",
            "AWS_REQUEST_PAYER": "true",
            "AWS_SKIP_SIGNATURE": "true",
            "AWS_VIRTUAL_HOSTED_STYLE_REQUEST": "true",
            "AWS_CHECKSUM_ALGORITHM": "no such thing",
        }
        for name, value in meant_for_others.items():
            monkeypatch.setenv(name, value)
        later = open_vault()
        later.store("A fact")
        assert later.sync()["pushed"] == 1
    assert other.headers == []
    assert set().union(*bucket.headers) == usual
    assert all("Credential=made-up-id/" in headers["authorization"] for headers in bucket.headers)
    assert "xqother" not in str(bucket.headers)
    # The program that embeds us, and those that it starts, still have them.
    assert os.environ.items() >= meant_for_others.items()
    subprocess.run([sys.executable, "-c", "import os; os.environ['AWS_SESSION_TOKEN']"], check=True)


def test_a_vault_that_relied_on_a_variable_is_told_to_give_its_url_again_and_then_keeps_it(
    bucket, vault, open_vault, monkeypatch
):
    vault.sync(URL)
    needed = {"x-amz-security-token", "x-amz-request-payer"}
    bucket.refuse = lambda request: not needed <= bucket.headers[-1].keys() and (403, error("AccessDenied"))
    variables = {
        "AWS_SESSION_TOKEN": "renewed",
        "AWS_REQUEST_PAYER": "requester",
        "AWS_SERVER_SIDE_ENCRYPTION": "AES256",
    }
    with monkeypatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        with pytest.raises(errors.RemoteError, match=rf"(?s)refused access \(AccessDenied\).*memseal sync {URL}"):
            open_vault().sync()
        open_vault().sync(URL)
    later = open_vault()
    later.store("A fact")
    assert later.sync()["pushed"] == 1
    assert any(headers.get("x-amz-server-side-encryption") == "AES256" for headers in bucket.headers)


@pytest.mark.parametrize(
    ("refusal", "advice"),
    [
        ((301, error("PermanentRedirect")), "set AWS_REGION to the bucket's region"),
        ((400, error("IllegalLocationConstraintException")), "set AWS_REGION to the bucket's region"),
        ((400, error("AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>")), "set AWS_REGION to eu-west-1"),
    ],
)
def test_a_bucket_in_another_region_names_the_variable(bucket, open_vault, monkeypatch, refusal, advice):
    bucket.refuse = lambda request: "/eu-west-1/" not in request.headers["Authorization"] and refusal
    with pytest.raises(errors.RemoteError, match=advice):
        open_vault().sync(URL)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert open_vault().sync(URL)["pushed"]


def test_of_a_buckets_error_only_the_code_is_shown(bucket, vault):
    bucket.refuse = lambda request: (404, error("NoSuchBucket", "<Message>made-up-id, request 403</Message>"))
    with pytest.raises(errors.RemoteError) as raised:
        vault.sync(URL)
    assert raised.value.message == f"{URL} cannot be reached or written (NoSuchBucket)."
