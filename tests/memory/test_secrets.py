import pytest

from engram_md.memory.secrets import mask

# Built from pieces, so that secret scanners do not take this file for a leak.
FILLER = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("postgres://app:{}@db/x", "hunter"),
        ("redis://:{}@cache", "p@ss/w0rd"),
        ("key {}.", "AKIA" + FILLER[:16].upper()),
        ("鍵は{}です", "ghp_" + FILLER),
        ("use {}", "sk-" + "proj-" + FILLER),
        ("Authorization: Bearer {}", FILLER),
        ("DB_PASSWORD={}", "correcthorse"),
        ('{{"api_key": "{}"}}', FILLER),
        ("the password is {}.", "hunter2hunter2"),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\n{}\n-----END RSA PRIVATE KEY-----", FILLER),
        ("a <private>b <private>c</private> {}</private> d", "salary"),
        ("postgres://u:{}@h/db", "%40bc123s"),
        ("**Password:** {}", "S3cr3tPass99"),
        ("SECRET_KEY_BASE={}", FILLER),
        ("Server=db;Pwd={};", "S3cr3tPass99"),
        ("DB_PASS    = {}", "hunter2hunter2"),
        ("curl -s -u admin:{} host", "letmein"),
        ("https://{}@example.com/x", FILLER),
        ("a <PRIVATE>never closed {}", "salary"),
    ],
)
def test_secrets_are_masked_once_and_for_all(template, secret):
    masked = mask(template.format(secret))
    assert secret[-5:] not in masked
    assert "[REDACTED]" in masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "The token: refreshed hourly. The password is required.",
        "postgres://app:${DB_PASSWORD}@db and http://localhost:8080/a@b and git@host:repo",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, task-runner-with-a-long-name-2026",
        "api_key = os.environ['KEY2']; password=get_password(user1)",
        "Run ssh -i <private key> host, then migrate.",
        "The token is SHA256-hashed, the secret is AES-256-GCM, and the password is argon2id.",
        "private_key: ~/.ssh/id_ed25519; connect(password=db_password); password=args.password",
        "Wrap text in `<private>` tags to keep it out.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text
