"""Keys and tokens that a service issues, known by their prefix or their shape."""

from vault.masking.patterns import (
    ALNUM,
    BASE64,
    DOTTED,
    END,
    HEX,
    START,
    URL,
    Finder,
    Rule,
    Spans,
    finder,
    is_crossed_out,
    is_words,
    regex,
)

# The most specific prefix comes first, because the first rule to match at a position names the mask.
_ISSUERS = (
    ("anthropic-key", "sk-ant-", URL + "{32,}"),
    ("openrouter-key", "sk-or-v1-", ALNUM + "{32,}"),
    ("openai-key", "sk-", rf"(?!ant-|or-v1-|ssh-|ecdsa-){URL}{{32,}}"),
    ("google-key", "AIza GOCSPX-", URL + "{28,}"),
    ("google-key", "ya29.", DOTTED + "{20,}"),
    ("huggingface-token", "hf_", ALNUM + "{30,}"),
    ("groq-key", "gsk_", ALNUM + "{40,}"),
    ("xai-key", "xai-", URL + "{60,}"),
    ("perplexity-key", "pplx-", ALNUM + "{40,}"),
    ("replicate-token", "r8_", URL + "{35,}"),
    ("langsmith-key", "lsv2_pt_ lsv2_sk_", URL + "{32,}"),
    ("github-token", "ghp_ gho_ ghu_ ghr_ github_pat_", rf"\w{{30,}}(?<={ALNUM})"),
    ("github-token", "ghs_", DOTTED + "{30,}"),
    ("gitlab-token", "glpat-", DOTTED + "{20,}"),
    ("npm-token", "npm_", ALNUM + "{32,}"),
    ("pypi-token", "pypi-", URL + "{65,}"),
    ("memseal-token", "memseal_", HEX + "{64,}"),
    ("docker-token", "dckr_pat_", URL + "{24,}"),
    ("aws-access-key", "AKIA ASIA", "[A-Z0-9]{16,}"),
    ("aws-bedrock-key", "ABSK", BASE64 + "{100,}={0,2}"),
    ("digitalocean-token", "dop_v1_", ALNUM + "{60,}"),
    ("cloudflare-token", "cfut_", URL + "{40,}"),
    ("vercel-token", "vcp_", URL + "{48,}"),
    ("supabase-key", "sbp_ sb_secret_", URL + "{30,}"),
    ("hashicorp-token", "hvs.", DOTTED + "{24,}"),
    ("databricks-token", "dapi", rf"{HEX}{{32}}{ALNUM}*(?:-\d{END})?"),
    ("tailscale-key", "tskey-", URL + "{16,}"),
    ("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_", ALNUM + "{24,}"),
    ("stripe-key", "whsec_", BASE64 + "{24,}={0,2}"),
    ("slack-token", "xoxb- xoxp- xoxa- xoxe- xapp-", URL + "{16,}"),
    ("sendgrid-key", "SG.", rf"{URL}{{20,30}}\.{URL}{{40,}}"),
    ("notion-token", "ntn_", ALNUM + "{40,}"),
    ("linear-key", "lin_api_", ALNUM + "{36,}"),
    ("atlassian-token", "ATATT3", r"[\w=-]{20,}"),
    ("shopify-token", "shpat_", ALNUM + "{32,}"),
    ("age-key", "AGE-SECRET-KEY-1", ALNUM + "{50,}"),
)


def _issued_keys(prefixes: str, body: str) -> Finder:
    prefix = prefixes.replace(".", r"\.").replace(" ", "|")
    return finder(rf"{START}((?:{prefix}){body})", lambda key: not _is_an_example(key))


def _is_an_example(key: str) -> bool:
    return is_crossed_out(key) or (is_words(key) and bool(regex("[-_].+[-_]").search(key)))


_SLACK_WEBHOOK = r"((?:https?:\\?/\\?/)?hooks\.slack\.com\\?/(?:services|workflows|triggers)(?:\\?/[A-Za-z0-9]+){3,})"


def _aws_secret_keys(text: str) -> Spans:
    for match in regex(rf"{START}(?<![+/\\]){BASE64}{{40}}(?!{BASE64}|=)").finditer(text):
        is_announced = regex("(?i:secret|aws)|AKIA|ASIA").search(text, max(0, match.start() - 80), match.start())
        is_mixed_case = match[0].lower() != match[0] != match[0].upper()
        is_in_an_address = regex(r"(?<=\.)(?:com|org|net|dev|io)/").match(text, match.start())
        if is_announced and is_mixed_case and not is_in_an_address and not is_words(match[0]):
            yield match.span()


RULES = (
    *(Rule(name, prefixes.lower(), _issued_keys(prefixes, body)) for name, prefixes, body in _ISSUERS),
    Rule("slack-webhook", "hooks.slack.com", finder(_SLACK_WEBHOOK)),
    Rule("telegram-token", ":a", finder(rf"(?<!%)(?:{START}|(?<=bot))(\d{{6,12}}:A[\w-]{{33,}})")),
    Rule("azure-key", "accountkey=", finder(rf"(?i)AccountKey=({BASE64}{{40,}}={{0,2}})")),
    Rule("aws-secret-key", "secret aws akia asia", _aws_secret_keys),
    Rule("jwt", "eyj", finder(rf"{START}(eyJ[\w-]{{7,}}(?:\.\.?[\w-]+)*)", lambda t: t.count(".") > 1 or ".eyJ" in t)),
)
