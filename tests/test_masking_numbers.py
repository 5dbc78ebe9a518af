"""Cards and their codes, phone numbers, national ids, and the values that the owner spares."""

import subprocess
import sys

import pytest
from stdnum import luhn

from vault.masking import OPTIONAL_RULES, Masked, mask, national_ids
from vault.masking.masker import Masker
from vault.masking.unmasked import Unmasked

PHONE = {"phone": OPTIONAL_RULES["phone"]}
TEST_CARD = "4242" * 4


def card(prefix: str, length: int = 16) -> str:
    body = (prefix + "3141592653589793238")[: length - 1]
    return body + luhn.calc_check_digit(body)


@pytest.mark.parametrize(
    "number",
    [
        *map(card, "6759 5612 2202 6073 8172 5090 6362 9792 5019 8600 9704 3612".split()),
        *(card("6763", 13), card("5018", 18), card("2204", 19), card("5061", 19), card("3841", 19)),
    ],
)
def test_a_card_of_a_regional_brand_is_masked_if_its_check_digit_is_right(number: str) -> None:
    assert mask(f"Pay with {number}.").text == "Pay with [REDACTED:credit-card]."
    assert mask(number[:-1] + str((int(number[-1]) + 1) % 10)).rules == ()


@pytest.mark.parametrize("number", [card("17"), card("2025"), card("99"), card("70"), card("60", 18)])
def test_a_number_that_no_brand_issues_is_left_alone(number: str) -> None:
    assert mask(number).rules == ()


@pytest.mark.parametrize(
    ("template", "digits", "rule"),
    [
        *((each, "737", "cvv") for each in ("CVV §", "cvc: §.", "cvv2=§&a=1", '"cardCvc": "§"', "| CVV | § |")),
        *((each, "7373", "cvv") for each in ("The security code is §", "CVV (on the front): §")),
        *((each, "4821", "pin") for each in ("PIN §", "my pin is §.", "pin §", "card_pin=§", "**PIN:** §")),
        *((each, "482193", "pin") for each in ("The PIN for my debit card is §", "I changed my pin to §")),
    ],
)
def test_a_code_is_masked_beside_its_word(template: str, digits: str, rule: str) -> None:
    assert mask(template.replace("§", digits)) == Masked(template.replace("§", f"[REDACTED:{rule}]"), (rule,))


@pytest.mark.parametrize(
    "text",
    [
        *("The LED is on pin 13", "pin to 2024", "pin 2024.1", "version pin: 2024", "spin 1234", "pinned 1234"),
        *("Ship to 4 Park Road, PIN 560001", "The PIN is 4-6 digits", "A CVV is 3 digits", "CVE-2024-1234"),
    ],
)
def test_other_pins_and_numbers_are_left_alone(text: str) -> None:
    assert mask(text).rules == ()


def test_a_code_is_masked_in_a_field_named_for_it() -> None:
    masked = Masker().value({"cvv": 737, "cardPin": "4821", "pin": 13, "spin": 4821})
    assert masked == {"cvv": "[REDACTED:cvv]", "cardPin": "[REDACTED:pin]", "pin": 13, "spin": 4821}


def test_a_field_inside_one_named_for_a_code_keeps_its_own_keyword() -> None:
    assert Masker().value({"pin": {"password": "hunter2"}}) == {"pin": {"password": "[REDACTED:password]"}}


@pytest.mark.parametrize(
    ("template", "number"),
    [
        *(("Dana, §, is in", each) for each in ("415-555-0132 ext. 12", "0044 20 7946 0958", "(11) 96123-4567")),
        *(("Dana, §, is in", each) for each in ("131 2345 6789", "+999 123 456 789", "+1 (415) 555-0132x7")),
        *((each, "4155550132") for each in ("Ring Dana on §.", "tel: §", "电话§")),
        ("Her mobile is §", "07911123456"),
    ],
)
def test_a_phone_number_is_masked_whole(template: str, number: str) -> None:
    assert mask(template.replace("§", number), PHONE).text == template.replace("§", "[REDACTED:phone]")


@pytest.mark.parametrize(
    "text",
    ["order 4155550132", "call on 2025-03-14", "call 192.168.10.20", "It cost 612 345 678", "mobile 120.0.6099.144"],
)
def test_other_numbers_are_no_phone_numbers(text: str) -> None:
    assert mask(text, PHONE).rules == ()


@pytest.mark.parametrize(
    ("name", "valid", "mistyped"),
    [
        ("br.cpf", "390.533.447-05", "390.533.447-06"),
        ("es.dni", "54362315K", "54362315Z"),
        ("fi.hetu", "131052-308T", "131052-308U"),
        ("in.aadhaar", "2341 2341 2346", "2341 2341 2347"),
        ("nl.bsn", "111222333", "111222334"),
    ],
)
def test_a_national_id_is_masked_on_request_if_its_checksum_is_right(name: str, valid: str, mistyped: str) -> None:
    chosen = {name: OPTIONAL_RULES[name]}
    assert mask(valid).rules == ()
    assert mask(f"Hers is {valid}.", chosen).text == f"Hers is [REDACTED:{name}]."
    assert mask(mistyped, chosen).rules == ()


@pytest.mark.parametrize("name", [name for name in OPTIONAL_RULES if "." in name])
def test_every_national_id_is_known_to_the_library(name: str) -> None:
    assert national_ids.checker(name)("no id") is False


def test_the_default_rules_load_neither_library() -> None:
    program = "import sys, vault.masking as m; m.mask('call +1 415 555 0132'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert not {"phonenumbers", "stdnum"} & set(loaded.split())


@pytest.mark.parametrize(
    "text", [TEST_CARD, "4242 4242 4242 4242", "password: dev.pw+1", "Use redis://a:local@cache/0 here."]
)
def test_an_unmasked_value_stays(text: str) -> None:
    unmasked = Unmasked([TEST_CARD, "dev.pw+1", "redis://a:local@cache/0"])
    assert mask(text).rules
    assert mask(text, PHONE, unmasked) == Masked(text, ())


@pytest.mark.parametrize("other", ["dev.pw+12", "xdev.pw+1", "DEV.PW+1", "devxpw+1", "dev.pw+1dev.pw+1"])
def test_a_secret_that_only_resembles_an_unmasked_value_is_masked(other: str) -> None:
    masked = mask(f"password: dev.pw+1, password: {other}", unmasked=Unmasked(["dev.pw+1"]))
    assert masked.text == "password: dev.pw+1, password: [REDACTED:password]"
