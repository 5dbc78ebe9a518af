"""Masking destroys text for good, so what only points to a secret must stay. A secret beside it must not."""

import pytest

from vault.masking import Masked, mask

SECRET = "h7Gq2Lm9Zt4w"


@pytest.mark.parametrize(
    "text",
    [
        # Variables and look-ups
        *("secretKey: process.env.B2_APP_KEY!,", "apiKey: import.meta.env?.VITE_MAPS4", "token = ENV.fetch('GH2')"),
        *("password = os.getenv('DB1_LOGIN')", "password = $_ENV['DB1_PASS'];", "secret = vault.read('k8s/token')"),
        *("The token is NODE1_TOKEN.", "api key: MAPS_KEY_2", "Authorization: Bearer EC2_ACCESS_TOKEN"),
        *("'token' => $accessToken,", "$password = $this->db1Password;", "password = var.db1_password"),
        *("token = reply.data?.session?.token;", "apiKey: myApiKey,", "encryptionKey: kms.IKey"),
        # Names of stored secrets
        *("The secret is k8s-deploy-token, in the cluster", "api_key: your-s3-api-key"),
        "secret: arn:aws:secretsmanager:eu-north-1:210987654321:secret:prod/db-Ab12Cd",
        "secret: projects/210987/secrets/db/versions/3",
        # Calls, commands and types
        *("token = getS3Token(user);", "secret = randomBytes(32).toString('hex')", "token = uuid4()"),
        *("secret: `openssl rand -hex 32`", 'Get a token: `shop login --as "build bot"`', "secret: Uint8Array"),
        # Interpolation
        *("${R2_SECRET:-${FALLBACK:-$LAST}}", "${API_TOKEN:?missing}", "password: $(DB1_PASSWORD)"),
        *('password: "#{db1_password}"', "password: !secret wifi", "token: `order:${order.id}`"),
        *("mysql://app:DB_PASSWORD@db/x", "mysql://app:[YOUR-PASSWORD]@db/x", "mysql://app:%s@db/x"),
        # Placeholders, and what is no value at all
        *("amqp://username:password@host/x", "API_KEY=ab-xxxxxxxxxxxx", "ghp_" + "x" * 36, '"csrf-token": "^2.1.14"'),
        *("Rotate passwords #ops", "worker -u http://localhost:8288/api", "See [how tokens are signed](#signing)."),
        "https://docs.aws.amazon.com/AWSEC2/latest/UserGuide/instancedata-x",
    ],
)
def test_a_reference_is_left_alone(text: str) -> None:
    assert mask(text) == Masked(text, ())


@pytest.mark.parametrize(
    "template",
    [
        *("${S3_TOKEN:-§}", "${S3_TOKEN:-${OTHER:-§}}", "apiKey: process.env.S3_KEY||'§'", "token: `order:${id}:§`"),
        *("password = SecretStr('§')", "token = getS3Token(§)", "secret: `shop login --key §`", "token: S3_KEY_§"),
        *("amqp://user:password@§@host/x", "amqp://username:§@host/x", "git push -u https://§@example.com/a"),
        *("password #§", "API_KEY=§-xxxxxxxx", "[the password is §](#top)", "password:?§"),
    ],
)
def test_a_secret_joined_to_a_reference_is_masked(template: str) -> None:
    assert SECRET not in mask(template.replace("§", SECRET)).text


@pytest.mark.parametrize(
    "password",
    [
        *("hunter2-secret", "acme24-prod-key", "Top_Secret_1", "TOP_SECRET_1", "ADMIN_2024", "Tiger-b2"),
        *("$uperSecret", "#swordfish", "my/pass/anna43", "hunter2(x", "xKeyQzLmWv"),
    ],
)
def test_a_password_that_resembles_a_name_is_masked(password: str) -> None:
    assert mask(f"password: {password}").text == "password: [REDACTED:password]"


@pytest.mark.parametrize("login", ["app:password", "user:my-secret-password", "user:password1"])
def test_words_in_a_url_are_still_its_password(login: str) -> None:
    assert mask(f"mysql://{login}@db/x").rules == ("url-password",)


@pytest.mark.parametrize("password", ["Neo4jPassword", "Office365Pass", "K8sAdminPass"])
def test_capitalised_words_with_a_digit_are_a_password_and_no_name(password):
    assert mask(f"password: {password}").text == "password: [REDACTED:password]"


def test_a_list_is_announced_only_by_the_line_above_it():
    text = "1. Enter the password:\n   - Tr0ub4dor&3\n2. Build4arm64\n\nThen:\n- Build4arm64"
    assert mask(text).text == text.replace("Tr0ub4dor&3", "[REDACTED:password]")
