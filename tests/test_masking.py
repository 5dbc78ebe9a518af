"""Every fake key is built at run time, so that no file holds one."""

import base64
import hashlib
import json
import random
import re
import string
from collections.abc import Callable
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vault.masking import OPTIONAL_RULES, Finder, Masked, engine, mask, names_a_secret

ALNUM = string.ascii_letters + string.digits
URL = ALNUM + "_-"
BASE64 = ALNUM + "+/"
HEX = "0123456789abcdef"
CAPITALS = string.ascii_uppercase + string.digits
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def fake(length: int, alphabet: str = ALNUM) -> str:
    return "".join(random.Random(length).choices(alphabet, k=length - 1)) + "7"


def recovery_groups(key: bytes = bytes(range(100, 132))) -> list[str]:
    encoded = base64.b32encode(key + hashlib.sha256(b"memseal recovery code" + key).digest()[:3]).decode()
    code = encoded.translate(str.maketrans(string.ascii_uppercase + "234567", "0123456789ABCDEFGHJKMNPQRSTVWXYZ"))
    return [code[start : start + 4] for start in range(0, 56, 4)]


def card(prefix: str, length: int) -> str:
    body = prefix + fake(length - len(prefix) - 1, string.digits)
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(reversed(body)))
    return body + str(-total % 10)


def in_fours(text: str, separator: str) -> str:
    return separator.join(text[start : start + 4] for start in range(0, len(text), 4))


def marker(edge: str, kind: str = "RSA PRIVATE") -> str:
    return f"-----{edge} {kind} KEY-----"


def matches(pattern: str) -> Finder:
    return lambda text: [match.span() for match in re.finditer(pattern, text)]


def assert_masked(template: str, secret: str, rule: str) -> None:
    expected = template.replace("§", f"[REDACTED:{rule}]")
    assert mask(template.replace("§", secret)) == Masked(expected, (rule,) * template.count("§"))


CONTACTS = {name: OPTIONAL_RULES[name] for name in ("email", "phone")}
GROUPS = recovery_groups()
MISTYPED = [*GROUPS[:5], "UU0O", *GROUPS[6:]]
GITHUB = "ghp_" + fake(36)
JWT = f"eyJ{fake(33)}.eyJ{fake(60, URL)}.{fake(43, URL)}"
KEY_LINES = [fake(64, BASE64), fake(65, BASE64)[1:], fake(10, BASE64) + "=="]
SECRETS = [
    (rule, prefix + body)
    for rule, prefixes, body in [
        ("openai-key", "sk- sk-proj- sk-svcacct- sk-admin-", fake(48, URL)),
        ("openai-key", "sk-proj-", fake(160, URL)),
        ("anthropic-key", "sk-ant-api03- sk-ant-admin01- sk-ant-oat01-", fake(95, URL)),
        ("google-key", "AIza", fake(35, URL)),
        ("google-key", "GOCSPX-", fake(28, URL)),
        ("google-key", "ya29.", fake(20, URL)),
        ("huggingface-token", "hf_", fake(34)),
        ("openrouter-key", "sk-or-v1-", fake(64, HEX)),
        ("groq-key", "gsk_", fake(52)),
        ("xai-key", "xai-", fake(70)),
        ("perplexity-key", "pplx-", fake(48)),
        ("replicate-token", "r8_", fake(37)),
        ("langsmith-key", "lsv2_pt_", f"{fake(32, HEX)}_{fake(10, HEX)}"),
        ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", fake(36)),
        ("github-token", "ghs_", f"12345_{JWT}"),
        ("github-token", "github_pat_", f"{fake(22)}_{fake(59)}"),
        ("gitlab-token", "glpat-", fake(20, URL)),
        ("npm-token", "npm_", fake(36)),
        ("pypi-token", "pypi-", fake(65, URL)),
        ("docker-token", "dckr_pat_", fake(27, URL)),
        ("aws-access-key", "AKIA ASIA", fake(16, CAPITALS)),
        ("aws-bedrock-key", "ABSK", fake(109, BASE64) + "="),
        ("digitalocean-token", "dop_v1_", fake(64, HEX)),
        ("cloudflare-token", "cfut_", fake(48)),
        ("vercel-token", "vcp_", fake(56)),
        ("supabase-key", "sbp_", fake(40, HEX)),
        ("supabase-key", "sb_secret_", fake(31, URL)),
        ("hashicorp-token", "hvs.", fake(90, URL)),
        ("databricks-token", "dapi", fake(32, HEX)),
        ("tailscale-key", "tskey-", f"auth-{fake(12)}-{fake(32)}"),
        ("stripe-key", "sk_live_ sk_test_ rk_live_ whsec_", fake(24)),
        ("slack-token", "xoxb- xoxp- xapp-", f"{fake(12, string.digits)}-{fake(13, string.digits)}-{fake(24)}"),
        ("slack-webhook", "https://hooks.slack.com/services/", f"T{fake(8, CAPITALS)}/B{fake(9, CAPITALS)}/{fake(24)}"),
        ("sendgrid-key", "SG.", f"{fake(22, URL)}.{fake(43, URL)}"),
        ("notion-token", "ntn_", fake(46)),
        ("linear-key", "lin_api_", fake(40)),
        ("atlassian-token", "ATATT3", f"{fake(170, URL)}={fake(8, HEX)}"),
        ("shopify-token", "shpat_", fake(32, HEX)),
        ("age-key", "AGE-SECRET-KEY-1", fake(58, CAPITALS)),
        ("telegram-token", "1234567890:AA", fake(33, URL)),
        ("jwt", "eyJ", JWT[3:]),
        ("recovery-code", "MEMSEAL-", "-".join(GROUPS)),
        ("credit-card", "4", card("4", 16)[1:]),
        ("iban", "DE89", "370400440532013000"),
        ("ssn", "123", "-45-6789"),
    ]
    for prefix in prefixes.split()
]
SURROUNDINGS = [
    *("§", "Use §.", "Use §, then (§) or '§', \"§\" and `§`.", "_§_", "__§__", "**§**", "_use §_", "请用§登录"),
    *("https://example.com/?q=§&page=2", "q=use%20§%20now", "q%3D§", r"{\"note\": \"first\n§\"}", 'export X_TOKEN="§"'),
    *("as\x1b[32m§\x1b[0m.", "\x1b[01;31m\x1b[K§\x1b[m\x1b[K", r"\u001b[1m§\u001b[0m"),
]


@pytest.mark.parametrize(("rule", "secret"), SECRETS, ids=[rule for rule, _ in SECRETS])
def test_a_known_secret_is_masked_whole_and_its_surroundings_stay(rule: str, secret: str) -> None:
    for template in SURROUNDINGS:
        assert_masked(template, secret, rule)


@pytest.mark.parametrize("tail", ["_", "-", fake(500)], ids=["underscore", "dash", "longer"])
def test_a_key_is_masked_to_the_end_of_its_run(tail: str) -> None:
    assert_masked("Use § here", "sk-" + fake(48) + tail, "openai-key")


@pytest.mark.parametrize("password", ["hunter2!", "Tr0ub4dor&3", "p@$$word", "xKqPzLmWvB", "pässwörd9", "$ecr3t#1"])
@pytest.mark.parametrize(
    "template",
    [
        *("my password is §", "My password is §.", "(password: §)", "the password is now §, remember it"),
        *("the staging database password for admin is §", "I changed the password to §", "password (prod): §"),
        *("Password for https://example.com:8443: §", "the password is “§”"),
        *("DB_PASSWORD=§\nPORT=5432", "PGPASSWORD=§ psql", "DB_PASS='§'", "DB_PASSWORD_PROD=§", "pwd: `§`"),
        *("run --password=§ --verbose", "run --password § --verbose", "**password**: §", "**Password:** §"),
        *("password: **§**", "password: _§_", "db:\n  password: §\n  port: 1", "password:\n  §\nport: 1"),
        *('{"password":"§","user":"bob"}', r"{\"password\": \"§\"}", r"a\npassword: §\nb", 'password: str = "§"'),
        *("https://example.com/?password=§&user=bob", "Server=db;Password=§;Encrypt=true", "password%3D§"),
        *("\x1b[1mpassword:\x1b[0m §", "The new password will be §", "Set the admin password to §", 'password = b"§"'),
        *(
            "- name: DB_PASSWORD\n  value: §\n",
            '{"name": "DB_PASSWORD", "value": "§"}',
            '<add key="Password" value="§"/>',
        ),
        *("<password>§</password>", "define('DB_PASSWORD', '§');"),
        *(
            "我的密码是§请记住",
            "密码\uff1a§。",
            "密码§",
            "パスワードは§です",
            "パスワードは「§」",
            "비밀번호는 §입니다",
        ),
    ],
)
def test_a_password_is_masked_after_its_keyword(template: str, password: str) -> None:
    assert_masked(template, password, "password")


@pytest.mark.parametrize(
    ("template", "secret", "rule"),
    [
        ('password = "§"', "two words 4 you.", "password"),
        ('{"password": "§"}', r"ab\"cd9", "password"),
        ("log in with password § today", "hunter2", "password"),
        *(
            (template, "h7Gq2Lm9Zt4w", "password")
            for template in (
                *("The password is\n§ for now", "Password - §", "password -> §", "Password:\n```text\n§\n```"),
                *("changed the password from § to §.", "passwords: §", "The passwords are §, § and §", "pass: §"),
                *("curl -u admin:§ https://example.com", "curl --user 'a@b.org:§'", "root:§@tcp(db:3306)/app"),
            )
        ),
        ('api_keys = ["§", "§"]', fake(32, HEX), "secret"),
        ("ENV API_KEY §", fake(32, HEX), "secret"),
        ("Pin the token to §", fake(24), "secret"),
        ("grep: §", f"{GITHUB[:4]}\x1b[m{GITHUB[4:]}", "github-token"),
        ("the passcode is §", "4821", "password"),
        ('export X_TOKEN="§"', fake(32, HEX), "secret"),
        ('token="§"', fake(900), "secret"),
        ("The API key is §.", fake(20), "secret"),
        ("token=§,secret=§", fake(12), "secret"),
        ("API_KEY_MAPS=§", fake(24), "secret"),
        ("SECRET_KEY_BASE: §", fake(64, HEX), "secret"),
        ("run --api-key § now", fake(32, HEX), "secret"),
        ("aws_secret_access_key = §", fake(40, BASE64), "aws-secret-key"),
        ("For AWS use §.", fake(40, BASE64), "aws-secret-key"),
        ("AccountName=a;AccountKey=§;EndpointSuffix=b", fake(86, BASE64) + "==", "azure-key"),
        ("https://api.telegram.org/bot§/getMe", "123456789:AA" + fake(33), "telegram-token"),
        ("curl -H 'Authorization: Bearer §'.", fake(30, BASE64) + "==", "bearer-token"),
        ("Authorization: Basic §", fake(28), "bearer-token"),
        ("Bearer%20§", fake(20), "bearer-token"),
        ("Bearer §", JWT, "jwt"),
        ("my SSN is §.", "123" + "456789", "ssn"),
        ("pay § THEN call", in_fours("GB82" + "WEST12345698765432", " "), "iban"),
        ("order 1234 § 123 12/29", in_fours(card("51", 16), " "), "credit-card"),
        ("§", in_fours(card("2221", 16), "-"), "credit-card"),
        ("§", in_fours(card("62", 19), " "), "credit-card"),
        ("§", re.sub(r"(.{4})(.{6})(.{5})", r"\1 \2 \3", card("37", 15)), "credit-card"),
    ],
)
def test_a_secret_without_a_prefix_is_masked_by_keyword_or_checksum(template: str, secret: str, rule: str) -> None:
    assert_masked(template, secret, rule)


@pytest.mark.parametrize("password", ["postgres", "p@ss@w0rd", "a/b#c?d:e", "p%40ss", "12345"])
@pytest.mark.parametrize(
    "template",
    ["postgres://app:§@db:5432/x?by=a@b.org", "(redis://:§@cache).", "smtp://a@b.org:§@mail", "a://u:§@h,b://u:§@h"],
)
def test_only_the_password_of_a_url_is_masked(template: str, password: str) -> None:
    assert_masked(template, password, "url-password")


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\\n", "\n    "])
@pytest.mark.parametrize(
    "lines",
    [
        [marker("BEGIN"), *KEY_LINES, marker("END")],
        [marker("BEGIN", "OPENSSH PRIVATE"), *KEY_LINES],
        [marker("BEGIN"), "Proc-Type: 4,ENCRYPTED", "", *KEY_LINES],
        [*KEY_LINES, marker("END")],
    ],
    ids=["whole", "no end", "encrypted with no end", "no beginning"],
)
def test_a_private_key_is_masked_even_if_cut_off(lines: list[str], line_break: str) -> None:
    assert_masked("Here:\n§\nKeep it safe.", line_break.join(lines), "private-key")


@pytest.mark.parametrize("case", [str.upper, str.lower])
@pytest.mark.parametrize("separator", ["-", " ", "\n", ""])
@pytest.mark.parametrize(
    ("prefix", "groups"),
    [("", GROUPS), ("MEMSEAL-", GROUPS), ("MEMSEAL ", MISTYPED), ("MEMSEAL-", [GROUPS[0][1:], *GROUPS[1:]])],
)
def test_a_recovery_code_is_masked_however_it_is_typed(
    prefix: str, groups: list[str], separator: str, case: Callable[[str], str]
) -> None:
    assert_masked("my memseal code § keep safe", case(prefix + separator.join(groups)), "recovery-code")


def test_a_bare_recovery_code_with_a_wrong_checksum_is_masked_only_if_dashed() -> None:
    groups = [*GROUPS[1:], GROUPS[0]]
    assert_masked("§", "-".join(groups), "recovery-code")
    assert mask(" ".join(groups)).rules == ()


@pytest.mark.parametrize("extra", [{}, CONTACTS], ids=["default", "optional"])
@pytest.mark.parametrize(
    "text",
    [
        *("", f"the AWS fix is {fake(40, HEX)}", fake(64, HEX), "550e8400-e29b-41d4-a716-446655440000"),
        *(card("17", 13), card("2024", 14), "0." + card("4", 16), card("4", 16)[:-2] + "7" + card("4", 16)[-2:]),
        *("v1.2.3 on 192.168.100.200:8080", "2024-01-15 10:30:00 +0200", "01-02-2024 10:30", "+12.3456789"),
        *("git@github.com:org/repo.git", "https://example.com:8443/@alice", "postgres://app:${DB_PASS}@db/x"),
        *("sk-learn", "sk-learn-is-the-library-that-we-use-for-all-of-our-small-models", "task-" + fake(48)),
        *("hf_hub_download", "npm_config_registry", "sha512-" + fake(86, BASE64) + "==", "xoxb-your-bot-token-here"),
        *("ssh-ed25519 " + fake(68, BASE64), "api key: pk_live_" + fake(24), "000-12-3456", "123456789"),
        "\n".join([marker("BEGIN", "PUBLIC"), *KEY_LINES, marker("END", "PUBLIC")]),
        f"It starts with {marker('BEGIN')} and ends with {marker('END')}.",
        *("token=$TOKEN", "Bearer $TOKEN", "api_key=<your-key>", 'password = os.environ["DB_PASSWORD"]'),
        *("token: ${{ secrets.CI_TOKEN }}", "password: ********", "token = get_token(user)", "secret: clientSecret"),
        *(
            "the password is stored in 1Password",
            "token: expired",
            "token = parts[2]",
            "max_tokens=4096",
            "primary key: user_id",
        ),
        *("The password is wrong!", "the token is 256-bit", "PASSWORD=\nPORT=8080", "PWD=/home/user1/src"),
        *("Bearer authentication", "The secret to life is self-care.", "密码是什么", "DE88" + "370400440532013000"),
        *("Copy the secret to us-east-1", "Add the token to web01.example.com", "We pass the API key to gpt-4o-mini"),
        *("We moved the token to s3://bucket/t1", "encryption key: AES-256-GCM", "The signing key is RSA-4096"),
        *(
            "The private key is deploy_2024.pem",
            "credentials: gcp-sa-2024.json",
            "max_tokens=128000",
            "tests pass: 1204",
        ),
        *("docker run -u 1000:1000", '["password", "address1"]', "--max-tokens 200000", "Secrets - rotated in 2024Q1"),
        "memseal will keep your data safe from most bad guys when they take your disk away from home",
    ],
)
def test_harmless_text_is_left_alone(text: str, extra: dict[str, Finder]) -> None:
    assert mask(text, extra) == Masked(text, ())


@pytest.mark.parametrize(
    ("rule", "contact"),
    [("email", address) for address in ("ann@example.com", "ann.lee+x@mail.example.co.uk")]
    + [
        ("email", address)
        for address in ("zoë@example.de", "a@münchen.de", "josé.garcia@example.com", "o'brien@example.ie")
    ]
    + [("phone", number) for number in ("+14155550132", "+44 (0)20 7946 0958", "(415) 555-0132", "415.555.0132")]
    + [("phone", number) for number in ("1-800-555-0132", "020 7946 0958", "06 12 34 56 78", "030/12345678")],
)
def test_contact_details_are_masked_only_on_request(rule: str, contact: str) -> None:
    text = f"Try {contact}."
    assert mask(text) == Masked(text, ())
    assert mask(text, CONTACTS) == Masked(f"Try [REDACTED:{rule}].", (rule,))


def test_rules_are_reported_once_per_mask_in_order() -> None:
    masked = mask(f"Falcon: password=hunter2 {GITHUB} Falcon", {"project": matches("Falcon")})
    assert masked.rules == ("project", "password", "github-token", "project")


def test_overlapping_spans_become_one_mask() -> None:
    assert mask(f"{GITHUB} too.", {"tail": matches("7 too")}) == Masked("[REDACTED:github-token].", ("github-token",))


def test_an_owners_rule_never_sees_a_mask_and_its_empty_spans_are_ignored() -> None:
    assert mask("[REDACTED:loud] a B", {"loud": matches("[A-Z]*")}).text == "[REDACTED:loud] a [REDACTED:loud]"


def test_a_secret_dressed_up_as_a_mask_is_masked() -> None:
    assert_masked("[REDACTED:§]", "dapi" + fake(32, HEX), "databricks-token")


def test_text_that_keeps_yielding_secrets_is_masked_whole() -> None:
    assert mask("x" * 1000, {"first": matches("^x")}).text == "[REDACTED:first]" * 5


@pytest.mark.parametrize("key", ["password", "db_password", "apiKey", "X-API-Key", "accessToken", "dbPass", "密码"])
def test_a_field_named_for_a_secret_is_recognised(key: str) -> None:
    assert names_a_secret(key)


@pytest.mark.parametrize("key", ["", "key", "primary_key", "max_tokens", "token_count", "secretary", "bypass"])
def test_other_fields_name_no_secret(key: str) -> None:
    assert not names_a_secret(key)


def test_the_manual_names_every_rule() -> None:
    manual = (Path(__file__).parents[1] / "docs" / "masking.md").read_text(encoding="utf-8")
    assert [rule for rule in [*dict(SECRETS), *OPTIONAL_RULES] if f"`{rule}`" not in manual] == []


FRAGMENTS = [secret for _, secret in SECRETS] + [
    *(
        "password",
        "token",
        " is ",
        "hunter2",
        "Bearer ",
        "a://u:",
        "ann@example.com",
        "+14155550132",
        "密码",
        "\x1b[1m",
    ),
    *("[REDACTED:", "[REDACTED:jwt]", marker("BEGIN"), marker("END"), *" \n=:@\"'\\._-]1"),
]


@seeded
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join), st.booleans())
def test_masking_twice_changes_nothing(text: str, with_optional: bool) -> None:
    extra = OPTIONAL_RULES if with_optional else {}
    once = mask(text, extra).text
    assert mask(once, extra) == Masked(once, ())


@seeded
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join))
def test_a_rule_that_is_passed_over_would_have_found_nothing(text: str) -> None:
    for rule in (rule for rule in engine._RULES if rule.needs and any(rule.find(text))):
        assert engine._quick(rule.needs).search(text.lower().encode()), rule.name


@seeded
@given(st.text(), st.sampled_from(SECRETS), st.text())
def test_no_end_of_a_secret_survives_in_any_text(before: str, known: tuple[str, str], after: str) -> None:
    secret = known[1]
    masked = mask(json.dumps(f"{before} {secret} {after}")).text
    assert secret[:10] not in masked
    assert secret[-10:] not in masked


@seeded
@given(st.binary(min_size=32, max_size=32))
def test_any_recovery_code_is_found_by_its_checksum(key: bytes) -> None:
    assert_masked("code: §.", " ".join(recovery_groups(key)), "recovery-code")


@pytest.mark.parametrize(
    "template",
    [
        "ba§5cf1-5db3-410d-a61d-7a7dde056a1c",
        "BA§1234-1234-4123-8123-7A7DDE056A1C",
        "7a7dde05-5db3-410d-be§-123456789012",
        "commit be§5cf15db3410d",
        "be§abc is fixed up",
    ],
)
def test_an_id_that_happens_to_pass_the_iban_check_is_left_alone(template: str) -> None:
    texts = [template.replace("§", f"{check:02}") for check in range(100)]
    assert [mask(text).text for text in texts] == texts


@pytest.mark.parametrize(
    "template",
    [
        *(
            "mysql -u root -p§ shop",
            "mysqldump -h db -p'§' shop",
            "sshpass -p § ssh box",
            'redis-cli -h db -a "§" ping',
        ),
        *("echo § | sudo -S reboot", "echo '§' | sudo -kS ls", "htpasswd -bc users dana §", "htpasswd -nb dana §"),
        *("docker login -u dana -p § example.com", "mongosh -u dana -p §"),
        *(
            "htpasswd -nbBC 10 bob §",
            "htpasswd -c -b .htpasswd bob §",
            "mysql \\\n  -u root  -p§",
            "echo -n § | sudo -S ls",
        ),
        *('mysql -e "select 1;" -uroot -p§', "/usr/bin/mysql.exe shop -uroot -p§", "redis-cli --pass §"),
    ],
)
def test_a_password_that_a_command_takes_is_masked(template: str) -> None:
    assert_masked(template, "Hunter2xyz9", "password")


@pytest.mark.parametrize(
    "text",
    [
        *("mysql -u root -p shop", "mysql -p$DB_PASSWORD", "mysql -P3306", "docker run mongo -p 27017:27017"),
        *('sshpass -p "$PASS" ssh box', "echo 1 | sudo tee flag", "htpasswd -c users dana", "mysql; mkdir -pv logs"),
        *("find /var/lib/mysql -name x -print", "docker run --name mongo -p 127.0.0.1:1:1", "mysql -p<dump.sql"),
        *("mysql -p$1", "Run mysql with -p, then", "After docker login I ran mkdir -p out", "redis-cli the -a flag"),
    ],
)
def test_other_arguments_of_those_commands_are_left_alone(text: str) -> None:
    assert mask(text).text == text
