import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from engram_md import Draft
from engram_md.hosts import events
from engram_md.hosts.hook_actions import handle
from engram_md.hosts.shell_output import complaint
from engram_md.hosts.table import HOSTS

RULE, NOTE = "Never install with pip; use uv add.", "The tests need the database container."
REMEDY = "When pytest fails with 'connection refused' on port 5432, start Postgres with make db."
REFUSED = "psycopg.OperationalError: connection refused, port 5432: is Postgres running?"


@pytest.fixture
def fire(project, store):
    project.note("uv", RULE, type="rule", commands="[pip install]")
    project.note("tests", NOTE, commands="pytest, tox")
    project.note("postgres", REMEDY, type="error")
    project.commit()

    def fired(command, name="PreToolUse", host="claude-code", store=store, **more):
        given = {"hook_event_name": name, "session_id": "s", "cwd": str(project.root)}
        given |= {"tool_name": "Bash", "tool_input": {"command": command}, **more}
        event = events.read_event(HOSTS[host], given, project.root, {})
        reply = handle(store, event) if event else ""
        assert '"allow"' not in reply
        return reply

    return fired


def is_held(reply):
    return '"deny"' in reply


def test_a_rule_holds_back_one_attempt_even_after_the_briefing(project, fire):
    assert RULE in fire("", "SessionStart")
    assert fire("echo pip install") == ""
    said = json.loads(fire("pytest && pip install x"))["hookSpecificOutput"]
    assert said["permissionDecision"] == "deny" and RULE in said["permissionDecisionReason"]
    assert fire("pip install x") == ""
    fire("", "PostCompact")
    assert RULE in (again := fire("pip install x")) and not is_held(again)
    assert is_held(fire("pip install x", agent_id="other"))
    assert is_held(fire("pip install x", session_id="next"))
    assert not project.dirty


def test_another_memory_is_context_once(fire):
    said = json.loads(fire("tox -e py"))["hookSpecificOutput"]
    assert NOTE in said["additionalContext"] and "permissionDecision" not in said
    assert fire("pytest") == ""


def test_nothing_is_held_back_that_cannot_be_remembered(fire, store):
    assert RULE in (said := fire("pip install x", session_id="")) and not is_held(said)
    (store.folder.state / "given").write_text("")
    assert RULE in (said := fire("pip install x")) and not is_held(said)


def test_of_calls_side_by_side_one_is_held_back(fire):
    with ThreadPoolExecutor(4) as pool:
        assert sum(map(is_held, pool.map(fire, ["pip install x"] * 4))) == 1


def test_rules_that_do_not_fit_are_named_and_hold_back_once(project, fire):
    project.note("long", "Never do this, " * 3000, type="rule", commands="rm")
    project.note("retired", "Never use rm.", type="rule", commands="rm", status="retracted")
    assert "[mem:long]" in (said := fire("rm x")) and is_held(said) and "Never" not in said
    for number in range(150):
        project.note(f"r{number}", f"Mind point {number} of many.", type="rule", commands="mv")
    assert is_held(fire("mv a b")) and not is_held(fire("mv a b"))


def test_a_package_s_memories_hold_where_its_commands_run(project, fire):
    project.write("web/memories/a.md", "---\ntype: rule\ncommands: [npm]\n---\nUse pnpm.")
    assert fire("(cd web; ls); npm i") == ""
    assert "pnpm" in fire("cd web && npm i")
    assert "pnpm" in fire("npm i", session_id="2", cwd=str(project.root / "web"))
    assert "pnpm" in fire("", session_id="3", tool_input={"command": "npm i", "workdir": "web"})
    assert RULE in fire("cd / && pip install x")


def test_memories_for_others_are_left_out(project, fire, store):
    project.note("ops", "Never apply by hand.", type="rule", commands="terraform", roles="ops")
    project.note("postgres", REMEDY, type="error", namespace="backend")
    environ = {**store.caller.environ, "ENGRAM_MD_ROLE": "qa", "ENGRAM_MD_NAMESPACE": "web"}
    theirs = store.for_caller(replace(store.caller, environ=environ))
    assert fire("terraform apply", store=theirs) == ""
    assert fire("make", "PostToolUseFailure", store=theirs, error=REFUSED) == ""
    assert is_held(fire("terraform apply"))


def test_a_failure_brings_its_error_memory_once(project, fire):
    project.note("port", "Postgres refuses a connection on port 5432 from outside.")
    noise = "".join(f"tests/test_{n}.py::test_failed_login PASSED\n" for n in range(5000))
    failure = {
        "name": "PostToolUseFailure",
        "error": f"Exit code 1\n{noise}{REFUSED}\n{noise[:9999]}",
    }
    assert fire("make", "PostToolUseFailure", error="Exit code 2\nls: no such file") == ""
    assert fire("make", **failure, is_interrupt=True) == ""
    assert REMEDY in (said := fire("make", **failure)) and "[mem:port]" not in said
    assert fire("make", **failure) == ""


def test_an_error_that_only_sounds_like_a_known_one_brings_nothing(project, fire):
    project.note("venv", "ModuleNotFoundError: No module named 'yaml': run uv sync.", type="error")
    project.note("watch", "ENOSPC in vite is the inotify limit.", type="error")
    for other in ("NameError: name 'x' is not defined", "bash: pytest: command not found"):
        assert fire("make", "PostToolUseFailure", error=other) == ""
    assert "uv sync" in fire("make", "PostToolUseFailure", error="No module named yaml")
    assert "inotify" in fire("make", "PostToolUseFailure", error="Error: ENOSPC")


@pytest.mark.parametrize(
    ("host", "tool", "before", "after", "key"),
    [
        ("codex", "Bash", "PreToolUse", "PostToolUse", "permissionDecisionReason"),
        ("copilot", "Bash", "PreToolUse", "PostToolUse", "permissionDecisionReason"),
        ("vscode", "run_in_terminal", "PreToolUse", "PostToolUse", "permissionDecisionReason"),
        ("gemini", "run_shell_command", "BeforeTool", "AfterTool", "reason"),
        ("opencode", "bash", "PreToolUse", "PostToolUse", "reason"),
        ("cursor", "Shell", "preToolUse", "postToolUse", "agent_message"),
    ],
)
def test_each_host_is_answered_in_its_own_form(fire, host, tool, before, after, key):
    assert fire("pip install", before, host, tool_name="mcp__other__run") == ""
    said = json.loads(fire("pip install", before, host, tool_name=tool))
    assert RULE in said.get("hookSpecificOutput", said)[key]
    replies = [fire("pytest", name, host, tool_name=tool) for name in (before, after)]
    assert [NOTE in reply for reply in replies].count(True) == 1
    assert not any(map(is_held, replies))


def test_kiro_is_told_of_a_rule_in_plain_text(fire):
    said = fire("pip install", "preToolUse", "kiro", tool_name="execute_bash")
    assert said.startswith("Facts about this command") and RULE in said


@pytest.mark.parametrize(
    "result",
    [
        lambda n: {"tool_response": {"llmContent": f"Output: \x1b[31mboom\x1b[0m\nExit Code: {n}"}},
        lambda n: {"tool_result": {"text_result_for_llm": f"boom\n<a done with exit code {n}>"}},
        lambda n: {"tool_output": json.dumps({"exitCode": n, "stderr": "boom"})},
        lambda n: {"tool_response": f"boom\nCommand exited with code {n}"},
    ],
)
def test_a_failure_is_told_by_its_status(result):
    assert (complaint(result(2), True), complaint(result(0), True)) == ("boom", "")


def test_a_terse_complaint_comes_with_the_lines_around_it():
    output = "a\nb\n--- FAIL: TestSave\n  db_test.go:12: too many open files\nc\nd\nFAIL"
    assert "too many open files" in complaint({"error": output}, True)
    assert "a\n" not in complaint({"error": output}, True)


def test_without_a_status_a_failure_is_told_by_how_the_output_ends():
    assert complaint({"tool_response": REFUSED}, False) == REFUSED
    assert complaint({"tool_response": REFUSED + "\nline" * 20}, False) == ""
    assert complaint({"tool_response": REFUSED}, True) == ""


def test_a_command_that_brings_up_nothing_loads_no_model(project, fire):
    event = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}}
    command = [sys.executable, "-X", "importtime", "-m", "engram_md", "hook", "claude-code"]
    pipes = {"input": json.dumps(event), "capture_output": True, "text": True}
    done = subprocess.run(command, cwd=project.root, check=True, **pipes)
    assert done.stdout == "" and "shell_line" in done.stderr and "numpy" not in done.stderr


@pytest.mark.parametrize("value", ["{build: make all}", "[{run: make}]", "|\n  make\n  make all"])
def test_commands_of_another_shape_are_kept_as_an_unknown_key(project, store, fire, value):
    file = project.note("theirs", "How the site is built.", commands=value)
    kept = project.json("show", "theirs", "--full")["extra"]["commands"]
    assert "make" in str(kept) and fire("make") == ""
    assert project.json("lint")["problems"] == []
    project.run("update", "theirs", "--tag", "site")
    assert f"commands: {value}\n" in file.read_text()
    saved = store.save(Draft("Pages are served by nginx.", extra={"commands": kept}))
    assert project.json("show", saved.id, "--full")["extra"]["commands"] == kept


def test_the_flag_sets_the_field(project, fire):
    saved = project.save("Deploys take ten minutes.", "--command", "fly deploy,make ship")
    assert project.json("show", saved, "--full")["commands"] == ["fly deploy", "make ship"]
    assert "ten minutes" in fire("make ship")
