"""What counts as a credential, and what does not."""

import pytest

from setpoint.secrets.finder import CredentialFinder

MADE_UP = "madeUp0123456789madeUp"
KEY_BODY = "madeUp0123456789" * 4


def shown(key, text):
    return CredentialFinder().shown(tuple(key.split(".")), text)


@pytest.mark.parametrize(
    "key",
    [
        *("api_key", "apiKey", "API_KEY", "judge-api-key", "api_keys.0", "hub_token", "hf_access_token", "password"),
        *("db.password", "client_secret", "aws_secret_access_key", "wandb.key", "hub.token", "headers.Authorization"),
    ],
)
def test_any_text_under_a_credentials_name_is_one(key):
    assert shown(key, "tangerine") == "***"


@pytest.mark.parametrize("key", ["token", "together_token", "api_keys.mistral", "credentials", "hf_key"])
def test_under_a_doubtful_name_the_value_decides(key):
    assert shown(key, MADE_UP) == "***"
    assert shown(key, "tangerine") == "tangerine"


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("eos_token", "<|reserved_special_token_250|>"),
        ("pad_token", "extra_id_0"),
        ("token", "[CLS]"),
        ("tokenizer", "o200k_base"),
        ("sort_key", "length"),
        ("cache_key", "0123456789abcdef0123456789abcdef"),
        ("revision", "0123456789abcdef0123456789abcdef01234567"),
        ("hf_key", "model.layers.0.fc1.weight"),
        ("token_file", "token2.txt"),
        ("api_key_env", "OPENAI_API_KEY"),
        ("private_key", "~/.ssh/id_ed25519"),
        ("model", "sk-learn-random-forest-with-100-trees"),
        ("task", f"task-{MADE_UP}"),
        ("data", "hf_datasets_cache_of_this_project"),
        ("url", "https://host.invalid:8080/a@b"),
        ("url", "ssh://git@host.invalid/repo"),
        ("url", "postgresql://me:${db.password}@host.invalid"),
        *(("api_key", text) for text in ("", "???", "EMPTY", "none", "dummy_key", "<your key>", "your-api-key")),
        *(("api_key", text) for text in ("OPENAI_API_KEY", "$API_KEY", "${oc.env:API_KEY}", "sk-...", "hf_xxxxxxxx")),
    ],
)
def test_ordinary_values_stay(key, text):
    assert shown(key, text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((start + MADE_UP, "***") for start in ("hf_", "sk-", "sk-proj-", "ghp_", "github_pat_", "xoxb-")),
        ("AKIAMADEUP0123456789", "***"),
        ("postgresql://me:p@ss@db.invalid/studies", "postgresql://me:***@db.invalid/studies"),
        ("redis://:tangerine@db.invalid:6379", "redis://:***@db.invalid:6379"),
        (f"https://host.invalid/a?v=2&token={MADE_UP}&b=1", "https://host.invalid/a?v=2&token=***&b=1"),
        (f"pretrained=gpt2,api_key={MADE_UP}", "pretrained=gpt2,api_key=***"),
        (f"Bearer {MADE_UP}", "Bearer ***"),
        ("${oc.env:API_KEY,tangerine}", "${oc.env:API_KEY,***}"),
        (
            f"-----BEGIN PRIVATE KEY-----\n{KEY_BODY}\nabc=\n-----END PRIVATE KEY-----",
            "-----BEGIN PRIVATE KEY-----\n***\n-----END PRIVATE KEY-----",
        ),
    ],
)
def test_a_form_tells_under_any_key(text, expected):
    assert shown("note", text) == expected


def test_only_a_long_value_of_a_variable_is_found_in_other_values(monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", MADE_UP)
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    assert shown("note", f"postgres and {MADE_UP}") == "postgres and ***"
