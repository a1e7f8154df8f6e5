"""Holds each kind of claim against a change to the code."""

import re

import pytest

from engram_md import Approval, Draft
from engram_md.code import claim_search
from engram_md.code.claims import ClaimKind, claims_of, unsure_claims
from engram_md.code.source_file import SourceFile
from engram_md.code.symbols import read_code
from engram_md.memory.parse import parse

YES = Approval(yes=True)
RECORD = "# Logins\n\n## Context\n\n`shell/banner.sh` is slow.\n\n## Decision\n\n"


def memory(text):
    return parse(f"---\nanchors: [a]\n---\n{text}\n".encode(), "a.md").memory


def claims(text):
    return claims_of(memory(text))


def reasons(text, path, code, before, after):
    """Gives what the changed code says against the claims that held."""
    then, now = (
        SourceFile(path, data, lambda data=data: read_code(path, data))
        for data in (code.encode(), code.replace(before, after).encode())
    )
    verdicts = {c: now.verdict(c) for c in claims(text) if then.verdict(c) is True}
    return {claim: verdict for claim, verdict in verdicts.items() if isinstance(verdict, str)}


@pytest.mark.parametrize(
    ("text", "path", "code"),
    [
        ("`MAX_TRIES`は14回です。", "a.py", "MAX_TRIES = 14"),
        ("重试次数MAX_TRIES默认为14次。", "a.py", "MAX_TRIES = 14"),
        ("MAX_TRIES는 14회입니다.", "a.py", "MAX_TRIES = 14"),
        ("`WAIT_MS`は14秒です。", "a.py", "WAIT_MS = 14_000"),
        ("缓存`TTL_SECS`为14分钟。", "a.py", "TTL_SECS = 14 * 60"),
        ("`PORT` is 14.", "a.sh", "PORT=${1:-14}"),
        ("`disk_gb` is 14.", "a.tf", 'variable "disk_gb" {\n  check { a = 1 }\n  default = 14\n}'),
        ("`max-pool-size` is 14.", "a.yml", "db:\n  max-pool-size: 14\n"),
        ("`db.max-pool-size` is 14.", "a.yml", "db:\n  max-pool-size: 14\n"),
        ("We set `max-pool-size: 14`.", "a.yml", "max-pool-size: 14\n"),
        ("`server.port` is 14.", "a.properties", "server.port=14\n"),
        ("`--workers` defaults to 14.", "a.py", 'add_argument("--workers", default=14)'),
        ("`node_count` is 14.", "a.tf", 'variable "node_count" {\n  type = n\n  default = 14\n}'),
        ("`keep-days` is 14.", "a.yml", "in:\n  keep-days:\n    type: n\n    default: 14\n"),
        ("`KEEP_DAYS` is 14.", "a.yml", 'env:\n  - name: KEEP_DAYS\n    value: "14"\n'),
        ("`KEEP_DAYS` is 14.", "a.sh", 'KEEP_DAYS="${KEEP_DAYS:-14}"'),
        ("`KEEP_DAYS` is 14.", "a.sh", ': "${KEEP_DAYS:=14}"'),
        ("`KEEP_DAYS` is 14.", "Makefile", "KEEP_DAYS ?= 14\n"),
        ("`KEEP_DAYS` is 14.", "a.py", 'days = int(os.getenv("KEEP_DAYS", "14"))'),
    ],
)
def test_a_changed_setting_is_found_with_no_anchor(text, path, code):
    found = reasons(text, path, code, "14", "30")
    [reason] = {found[claim] for claim in found if claim_search.is_searchable(claim)}
    assert re.search(r"is now (30|30000|1800), not 14\b", reason)


def test_the_default_of_the_next_setting_is_not_this_one():
    code = "in:\n  keep-days:\n    type: n\n  tries:\n    default: 14\n"
    found = reasons("`keep-days` is 14.", "a.yml", code, "14", "30")
    assert [claim.kind for claim in found] == [ClaimKind.NUMBER]


@pytest.mark.parametrize(
    ("text", "number", "beside", "is_broken"),
    [
        ("It waits 200ms.", "200", "http.StatusOK", True),
        ("It holds 200 rows.", "200", "ok(token)", True),
        ("It holds 100 rows.", "100", "continued", True),
        ("It answers 200.", "200", "http.StatusOK", False),
        ("It answers 201.", "201", "status.HTTP_201_CREATED", False),
    ],
)
def test_only_a_status_is_excused_by_its_name(text, number, beside, is_broken):
    code = f"x = f({number})\ny = {beside}"
    assert bool(reasons(text, "a.py", code, f"({number})", "(650)")) is is_broken


@pytest.mark.parametrize(
    ("path", "code", "added"),
    [
        ("a.go", "package a\nconst (\n\tOpen Stage = iota\n\tPaid\n\tSent\n@)", "\tHeld\n"),
        (
            "a.py",
            "class S(E):\n  OPEN = 1\n  PAID = 2\n  SENT = 3\n@\n  def f(s):\n    x",
            "  HELD=4",
        ),
        ("a.rs", "enum S {\n    Open,\n    Paid(u8),\n    Sent,\n@}", "    Held,\n"),
        ("a.ts", "type S = 'open' | 'paid' | 'sent'@", " | 'held'"),
        ("a.java", "enum S { OPEN, PAID, SENT@; int n; }", ", HELD"),
        ("a.swift", "enum S {\n  case open\n  case paid\n  case sent\n@}", "  case held\n"),
    ],
)
def test_a_counted_list_breaks_when_it_grows(path, code, added):
    for text in ("There are three stages: Open, Paid, Sent.", "Its 3 stages: Open, Paid and Sent."):
        found = reasons(text, path, code.replace("@", "\f"), "\f", added)
        assert "(open, paid, sent) is now (open, paid, sent, held)" in found.values()
    for text in ("It has stages like Open, Paid, Sent.", "Try three times on Open, Paid, Sent."):
        assert not reasons(text, path, code.replace("@", "\f"), "\f", added)


@pytest.mark.parametrize(
    "decision",
    [
        "Delete `shell/banner.sh`.",
        "We will remove shell/banner.sh and log in quietly.",
        "- Replace `shell/banner.sh` with a prompt.",
        "Move `shell/banner.sh` to the wiki.",
        "`shell/banner.sh` goes away.",
        "Niemals `shell/banner.sh` starten.",
        "We decided to remove these:\n\n- `old_login`\n- `shell/banner.sh`",
    ],
)
def test_what_a_text_may_order_removed_is_left_to_the_agent(decision):
    text = f"{decision}\n\nLogins run `quiet_login`, which deletes `move_log`."
    terms = {term for _, term in unsure_claims(memory(text))}
    assert "shell/banner.sh" in terms
    assert terms.isdisjoint(["quiet_login", "move_log"])


def test_unanchored_names_break_only_a_memory_that_relies_on_them(project, store, without_a_model):
    app = 'B = "PostgreSQL"\nfrom x import OpenAI, frozen_clock\nclass BookKeeper: ...\n'
    files = {"db.py": app, "shell/banner.sh": "true\n", "testdata/a.yml": "a: Parallel\n"}
    project.write("test_db.py", "frozen_clock(t.Parallel(), WAIT_MS=1)\n")
    project.write("new.py", "MODES = (FAST, SAFE)\nWORKERS = 4\n")
    for path, text in files.items():
        project.write(path, text)
    wanted = {
        "Rows are in PostgreSQL.": "none",
        "Answers come from OpenAI.": "none",
        "Tests must use `frozen_clock`.": "none",
        "In tests `WAIT_MS` is 1.": "none",
        "Always call `t.Parallel()`.": "none",
        f"{RECORD}`shell/banner.sh` entfällt.": "touched",
        "We get rid of `BookKeeper`.": "touched",
        "Rows go through BookKeeper.": "broken",
        "There are two modes: `FAST` and `SAFE`.": "broken",
        "`WORKERS` is 4.": "broken",
        "Time comes from `frozen_clock`.": "broken",
    }
    for number, text in enumerate(wanted):
        project.note(f"m{number}", text)
    project.commit()
    project.git("rm", "-q", *files)
    project.write("new.py", "WAIT_MS = 500\nMODES = (FAST, SAFE, DRY)\nWORKERS = 8\n")
    found = {hit.memory.body: hit.drift.level for hit in store.list().hits}
    assert found == wanted


def test_a_product_is_not_taken_for_its_namesake(project, store, without_a_model):
    project.write("dialog.py", "class GraphQL: ...\n")
    project.write("ledger.py", "class LedgerWriter: ...\n")
    saved = store.save(Draft("LedgerWriter has no GraphQL support."), approval=YES)
    assert saved.suggested_anchors == ("ledger.py#LedgerWriter",)
    project.write("OpenAPI.java", "class OpenAPI {}\n")
    saved = store.save(Draft("Suppliers lack OpenAPI.", anchors=["ledger.py"]), approval=YES)
    assert not saved.suggested_anchors


def test_only_source_counts_to_the_limit_and_reaching_it_is_told(
    project, without_a_model, monkeypatch
):
    monkeypatch.setattr(claim_search, "MAX_FILES", 6)
    project.write("pay.py", "MAX_TRIES = 3\n")
    project.write("lib/old.py", "")
    project.note("value", "`MAX_TRIES` is 3.")
    project.note("path", "See lib/old.py.")
    for number in range(7):
        project.write(f"icons/{number}.svg", "")
    project.commit()
    project.write("pay.py", "MAX_TRIES = 5\n")
    project.git("rm", "-q", "lib/old.py")
    assert project.run("list", "--drifted").stdout.count("broken") == 2
    for number in range(7):
        project.write(f"gen/{number}.py", "")
    listed = project.run("list", "--drifted")
    assert "`lib/old.py` no longer exists" in listed.stdout
    assert "source files, so" in listed.stderr
    assert "source files, so" in project.json("diff", "HEAD")["text"]
    assert "source files, so" in project.open().page("attention", "")["unchecked"]
