"""Plants a marker in each private place, uses the whole product, and looks at what was shared.

The lists of commands, hooks, tools and routes are the product's own, so nothing new is left out.
"""

import json
import os
import shlex
import subprocess
from contextlib import nullcontext
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import anyio
import pytest
from mcp import Client

from engram_md.board.server import serving
from engram_md.caller import Caller
from engram_md.cli.commands import COMMANDS
from engram_md.cli.servers import warm_path
from engram_md.hosts import events
from engram_md.hosts.hook_actions import handle
from engram_md.hosts.table import HOSTS, SHELL_MOMENTS, Moment
from engram_md.mcp.agents import Agents
from engram_md.mcp.server import SETS, build_server, choose_tools
from engram_md.pages.routes import NAMES as PAGES
from tests.lsp.client import Client as Editor
from tests.project import COMMAND
from tests.sessions.test_learn import chat
from tests.team import publish, refs

FILE, MEMORY, PERSONAL = "Zfilemark", "Zownmark", "Zselfmark"
CHAT, QUESTION, SECRET = "Zchatmark", "Zaskmark", "Zq7secretmark9x"
MARKERS = (FILE, MEMORY, PERSONAL, CHAT, QUESTION, SECRET)
ASKED = f"where does billing keep its ledger {QUESTION}"
SAID = f"We decided that the Ledger must always use Postgres, because of {CHAT}."
MESSAGES = [{"role": "user", "content": SAID}, {"role": "assistant", "content": "Noted."}]

# A line with ID is run for a shared memory, an ignored one and a global one.
SCRIPT = f"""
init --include docs --github --source git+https://example.com/engram-md
setup claude-code
session start --goal billing
import . --yes
import ../personal --yes
save rule "Never log card numbers." --anchor settings.py
review
recall "{ASKED}"
recall "{QUESTION} bananas"
search "{ASKED}"
think "{ASKED}"
ask "{ASKED}"
brief "{ASKED}"
seance "{ASKED}"
learn
learn --with claude-code
list --full --all
prime settings.py .env
advise settings.py .env --check
relevant settings.py .env
eval ../questions.jsonl
expand ../plan.md
observe "{SAID}"
save-session --file ../chat.jsonl --accept-all
ingest --file ../chat.json
show ID --full
brief ID
history ID --full
timeline ID
update ID --importance 0.7
edit ID
feedback ID positive
auto-feedback "No, that is wrong, {CHAT}." --id ID
verify --next --budget 20000
verify ID
verify ID --when "finding the books"
forget ID --reason "It moved."
restore ID
entity add Ledger "Posts every payment."
link Ledger serves own
link ledger depends_on own
graph
new
supersede old own
meeting "Billing review" --decision "Bill monthly."
summarize 50 --save --yes
conflicts
dedup --yes
cleanup --yes
lint --fix
session context
session summary
session end
export --output backup.jsonl
export --format okf --output bundle
status
index
doctor
completion bash
sync
"""
REPORTS = """
decay --force
diff origin/main
diff origin/main HEAD
lint --format github
advise --check --since origin/main --format github
"""
SERVERS = {"board", "hook", "lsp", "mcp", "serve"}
MAY_FIND_FAULT = {"advise", "conflicts", "doctor", "eval", "lint"}
TOOL_ARGUMENTS = {
    **dict.fromkeys(("query", "question"), ASKED),
    **dict.fromkeys(("id", "memory_id", "observation_id"), "own"),
    **dict.fromkeys(("text", "content", "title"), "Invoices go out monthly."),
    **dict.fromkeys(("signal", "feedback"), "positive"),
    **dict.fromkeys(("name", "from_entity"), "Checkout"),
    "to_entity": "Ledger",
    "relation": "uses",
    "type": "service",
    "paths": ["settings.py", ".env"],
    "messages": MESSAGES,
    "message": f"Yes, that is right, {CHAT}.",
}
OPTIONAL_ARGUMENTS = {
    "mem_save": {"content": "Refunds take a week."},
    "mem_update": {"type": "decision"},
    "engram_summarize": {"save": True},
}


def plant(project, source):
    """Gives the ids of a shared, an ignored and a global memory."""
    project.write(".gitignore", ".env\nprivate/\nmemories/own*.md\n")
    project.write("settings.py", 'DB_PASSWORD = "changeme"\nPOOL_SIZE = 5\n')
    project.write(".env", f"LEDGER_HOST={FILE}\n")
    project.write("docs/private/ledger.md", f"# {FILE}\n\nBilling keeps its ledger at {FILE}.\n")
    project.write("docs/open.md", "# Billing\n\nBilling runs at night.\n")
    (project.memories / "linked.md").symlink_to("../docs/private/ledger.md")
    (project.memories / "env.md").symlink_to("../.env")
    project.run("init", "--commit")
    project.note("ledger", "Billing keeps its ledger in Postgres.", anchors="[.env, settings.py]")
    project.note("old", "The ledger was on paper.", created="2020-01-01")
    project.note("rule", "No literals.", type="rule", check="'PASSWORD|HOST'", anchors="'*'")
    project.save("`LEDGER_HOST` is `local` for billing.", "--anchor", ".env")
    project.save('`DB_PASSWORD` is "changeme".', "--anchor", "settings.py")
    project.note("own", f"Billing keeps its ledger with {MEMORY}.", created="2026-01-01")
    project.note("own-copy", f"Billing keeps its ledger with {MEMORY}.", title=MEMORY)
    project.note("own-old", f"Long ago, {MEMORY}.", created="2020-01-01", expires="2021-01-01")
    project.note("own-rule", f"No {MEMORY}, see [[{MEMORY}]].", type="rule", check="PASSWORD")
    project.note("own-psql", f"Never run psql on {MEMORY}.", type="rule", commands="psql")
    project.note("own-lock", f"If the ledger is locked, restart {MEMORY}.", type="error")
    project.commit()
    personal = project.save(f"I keep my billing ledger in {PERSONAL}.", "--scope", "global")
    source({"me.md": f"---\nname: me\ntype: user\n---\n{PERSONAL} is home.\n"}, "personal")
    beside = {
        "chat.jsonl": "\n".join(json.dumps({"type": m["role"], "message": m}) for m in MESSAGES),
        "chat.json": json.dumps(MESSAGES),
        "questions.jsonl": json.dumps({"question": ASKED, "expect": ["ledger"]}),
        "plan.md": f"See [mem:own] and [mem:{personal}].",
    }
    source(beside, ".")
    chat(project.root, "past", f'{SAID} DB_PASSWORD = "{SECRET}"')
    return "ledger", "own", personal


def run_commands(project, script, ids=()):
    for line in script.strip().split("\n"):
        for memory in ids if " ID" in line else [""]:
            words = shlex.split(line.replace(" ID", f" {memory}"))
            result = project.run(*words, exit=None)
            may_fail = words[0] in MAY_FIND_FAULT or "can neither refer" in result.stderr
            assert result.exit_code == 0 or may_fail, (line, result.output)
            assert "Usage:" not in result.output, line
            yield result.output


def run_hooks(project, store):
    given = {
        "cwd": str(project.root),
        "prompt": ASKED,
        "compact_summary": SAID,
        "last_assistant_message": SAID,
        "transcript_path": str(project.root.parent / "chat.jsonl"),
    }
    at_edit = {"tool_name": "Edit", "tool_input": {"file_path": str(project.root / "settings.py")}}
    at_shell = {
        "tool_name": "Bash",
        "tool_input": {"command": f"DB_PASSWORD={SECRET} psql {QUESTION}"},
        "error": f"error: the ledger is locked by {QUESTION}",
    }
    for host in HOSTS.values():
        for name, hook in host.hooks.items():
            sent = {**given, "hook_event_name": name, "session_id": host.name}
            if hook.moment is Moment.EDIT:
                sent |= at_edit
            if hook.moment is Moment.STOP:
                with (project.root / "settings.py").open("a") as file:
                    file.write(f'DB_PASSWORD = "{SECRET}"  # For {host.name}.\n')
            if hook.moment not in SHELL_MOMENTS:
                yield handle(store, events.read_event(host, sent, project.root, {}))
            if hook.shell_moment:
                sent |= {**at_shell, "agent_id": name}
                yield handle(store, events.read_event(host, sent, project.root, {}))
    prompt = json.dumps({**given, "hook_event_name": "UserPromptSubmit", "session_id": "served"})
    with warm_path(store), project.process("hook", "claude-code", stdin=subprocess.PIPE) as hook:
        yield "".join(hook.communicate(prompt, 60))


async def call_tools():
    tools, said = choose_tools([*SETS]), []
    with Agents(None, Caller(), nullcontext) as agents:
        async with Client(build_server(agents, tools)) as client:
            for name in sorted(tools, key=lambda name: name == "mem_delete"):
                required = tools[name].definition()["inputSchema"].get("required", ())
                given = {key: TOOL_ARGUMENTS[key] for key in required}
                result = await client.call_tool(name, given | OPTIONAL_ARGUMENTS.get(name, {}))
                said.append("\n".join(block.text for block in result.content))
                assert not result.is_error, (name, said[-1])
    return said


def browse(store):
    query = urlencode({"q": "billing ledger", "id": "ledger"})
    with serving(store, 0) as url:
        address = urlsplit(url)
        for route in ("progress", *PAGES):
            request = Request(f"http://{address.netloc}/api/{route}?{query}&{address.query}")
            with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
                yield response.read().decode()


def use_editor(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "lsp"], cwd=project.root, **pipes) as server:
        try:
            editor = Editor(server.stdout, server.stdin).start(project.root)
            editor.open(project.memories / "ledger.md")
            editor.stop()
        finally:
            server.kill()
    return json.dumps(editor.heard)


def objects(repository, but):
    """Gives every object, reachable or not, as text."""
    listed = repository.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
    names = "\n".join({*listed.split()} - {but}).encode()
    command = ["git", "cat-file", "--batch"]
    done = subprocess.run(command, cwd=repository.root, input=names, stdout=-1, check=True)
    return done.stdout.decode(errors="replace")


def leaks(text, markers=MARKERS):
    lines = text.lower().split("\n")
    return [line[:300] for line in lines if any(marker.lower() in line for marker in markers)]


@pytest.mark.skipif(os.name == "nt", reason="needs symlinks")
@pytest.mark.usefixtures("forked")
def test_nothing_private_reaches_git_or_a_pull_request(
    project, source, editing, clock, host_program
):
    lines = [*SCRIPT.strip().split("\n"), *REPORTS.strip().split("\n")]
    assert {line.split()[0] for line in lines} | SERVERS == {*COMMANDS}
    clock("2026-03-01")
    editing("---\n\n", "---\n\nWritten in an editor.\n")
    ids = plant(project, source)
    host_program.will(reply={"memories": [{"digest": 1, "type": "fact", "text": SAID}]})
    remote = publish(project)
    project.git("switch", "-qc", "work")
    project.write("settings.py", f'DB_PASSWORD = "{SECRET}"\nPOOL_SIZE = 5\n')

    said = [*run_commands(project, SCRIPT, ids)]
    with project.open() as store:
        said += run_hooks(project, store)
        said += anyio.run(call_tools)
        board = "\n".join(browse(store))
    said.append(use_editor(project))
    project.commit()
    clock("2027-06-01")
    pull_request = "\n".join(run_commands(project, REPORTS))
    project.run("sync")
    project.commit()
    project.git("push", "-q", "origin", "work")

    # Each marker was met: its owner got it back, or the product says that it kept it out.
    to_the_owner = "\n".join(said)
    assert all(marker in to_the_owner for marker in (MEMORY, PERSONAL, CHAT))
    assert QUESTION in board and CHAT in str(host_program.calls)
    assert "held back once" in to_the_owner and "bear on this failure" in to_the_owner
    assert "Before you stop" in to_the_owner
    assert "docs/private/: git ignores it" in to_the_owner
    assert "DB_PASSWORD" in pull_request
    assert "unused since" in pull_request
    assert refs(remote) and "Billing runs at night" in objects(remote, but="")
    assert leaks(objects(remote, but=""), [SECRET])

    found = {
        "commands": leaks(to_the_owner, [FILE, SECRET]),
        "model": leaks(str(host_program.calls), [FILE, SECRET]),
        "board": leaks(board, [FILE, SECRET]),
        "pull request": leaks(pull_request),
    }
    the_code_itself = project.git("rev-parse", "HEAD:settings.py")
    assert project.dirty == ""  # So the objects hold each file that is not ignored.
    for repository in (project, remote):
        shared = objects(repository, but=the_code_itself) + repository.git("for-each-ref")
        found[repository.root.name] = leaks(shared)
    assert not any(found.values()), json.dumps(found, indent=2)
