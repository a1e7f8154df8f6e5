"""What is asked of a release when it is recorded. `{name}` is an id from `story.py`.

The cases of each list run in order on one store. A question has one plain answer, or filters that
leave only one, so that no pin depends on the ranking.
"""

import sys
from pathlib import Path

UNLISTED_COMMANDS = ["ss", "query"]

MCP_SERVERS = [
    "mcp",
    "mcp --tools mem",
    "mcp --tools engram",
    "mcp --tools default --tools mem --tools engram --read-only",
]

_QUESTIONS = "- question: billing ledger in Postgres\n  expect: [{}]\n"


def set_scene(project, ids, monkeypatch):
    """Gives the commands something to find, to read and to complain of."""
    files = {
        "src/ledger.py": "def void():\n    return 0\n",
        "tools/report.py": "print('done')\n",
        "plan.txt": f"See [mem:{ids['files']}] and [mem:nothing].\n",
        "chat.json": '[{"role": "user", "content": "The Ledger closes its books at midnight."}]',
        "passing.yml": _QUESTIONS.format("billing/db"),
        "failing.yml": _QUESTIONS.format(ids["wrong"]),
        "notes/cache.md": "# Cache\n\nPrices are cached for a minute. See [[Elsewhere]].\n",
        "notes/empty.md": "",
        "messy/pattern.md": "---\ntype: rule\ncheck: '('\n---\nAvoid slow calls.\n",
        "messy/bad.md": "---\nimportance: much\n---\nThe importance is no number.\n",
        "messy/conflicted.md": "---\n<<<<<<< HEAD\nid: a\n=======\nid: b\n>>>>>>> b\n---\nText.\n",
        "messy/on.md": "---\ncreated: 2026-06-01\n---\nThe search API uses a cache.\n",
        "messy/off.md": "---\ncreated: 2026-06-02\n---\nThe search API does not use a cache.\n",
        "messy/one.md": "---\ncreated: 2026-06-01\n---\nBackups are kept in cold storage.\n",
        "messy/two.md": "---\ncreated: 2026-06-02\n---\nBackups are kept in cold storage.\n",
    }
    for path, text in files.items():
        project.write(path, text)
    project.git("init", "-q", "--bare", "../origin.git")
    project.git("remote", "add", "origin", "../origin.git")
    editor = project.write(
        "../editor.py",
        "import sys\nwith open(sys.argv[1], 'a') as file:\n    file.write('Written by hand.\\n')\n",
    )
    monkeypatch.setenv("VISUAL", f'"{Path(sys.executable).as_posix()}" "{editor.as_posix()}"')


COMMAND_LINES = """
--version
--help
recall -h
completion bash
status --json
index --json
doctor --json
recall 'billing ledger in Postgres' --topic billing/db --json
recall 'ledgre' --tag unused --json
search 'billing ledger in Postgres' --topic billing/db --explain --json
search 'billing ledger in Postgres' --topic billing/db --full --json
search 'ledgre' --tag unused --json
show {ledger} --json
show {entity} --full --json
list --json
list --all --full --json
list --fields id,citation,retention --json
prime --json
brief {ledger} --json
brief {symbol} --json
advise tools/report.py --json
relevant src/ledger.py --json
think 'why is the billing ledger in Postgres?' --topic billing/db --json
ask 'billing ledger in Postgres' --topic billing/db --json
graph --json
history {rounding} --json
history {ledger} --full --json
timeline {ledger} --json
seance 'refund rounding' --json
expand plan.txt --json
lint --json
lint --strict
lint --schema
diff HEAD~2 --json
eval passing.yml --json
export --json
export --output memories.jsonl --json
review --json
decay --dry-run --json
advise tools/report.py --check
advise src/limits.toml --check
decay --check --json
eval failing.yml
show nothing
review --accept nothing
import notes/empty.md
sync --remote ../nowhere.git
--store nowhere list
save-session 'TYPE: fact | TEXT: The reminders go out on Mondays.' --accept-all
recall
recall ledger --budget 0
list --fields nothing
list --no-such-flag
no-such-command
--store messy status --json
--store messy doctor --json
--store messy lint --json
--store messy advise tools/report.py --json
--store messy conflicts --json
--store messy dedup --json
conflicts --type workflow
review --accept {single} --json
review --reject {batch} --json
decay --json
decay --check
sync --json
save 'Staging is rebuilt each night.' --commit --json
save 'Invoices are numbered by year.' --supersedes {file} --dry-run --json
save rule 'Never reuse an invoice number.' --json
update {release} --tag deploy,release --json
edit {release} --json
new --type fact --json
feedback {release} negative --json
auto-feedback "No, that's out of date." --id {staging} --json
verify {ledger} --json
restore {wrong} --json
supersede {wrong} {file} --json
forget {folder} --json
forget {backfill} --purge --json
save-session 'TYPE: fact | TEXT: Logs are kept for a month.' --json
ss 'TYPE: fact | TEXT: Fonts are bundled.' --json
observe 'Look at the slow export.' --json
meeting 'Billing review' --decision 'Bill monthly' --action 'Update the terms' --json
entity add Gateway --type service --attribute port=8443 --json
link Ledger uses Gateway --json
ingest --file chat.json --json
summarize 3 --save --json
session context --json
session summary 'Numbering is half done.' --json
session end --summary 'Invoices are numbered.' --json
session start --goal 'Speed up the export' --json
cleanup --purge --json
import notes --dry-run --json
import notes --json
init --hook --github --source git+https://example.com/engram-md --json
setup claude-code --dry-run --json
query 'billing ledger in Postgres' --topic billing/db --json
decision list --json
recall 'billing ledger in Postgres' --topic billing/db --wide --json
show {included} --json
list --touched --json
status --stores --json
advise web/app.ts --json
advise --since HEAD~1 --json
export --format okf --output ../bundle --json
init --include notes --json
lint --format github
""".strip().splitlines()

# These run while the board does. `{latest}` is the number of the last decision before them.
BOARD_ACTIVITY = [
    "recall 'billing ledger in Postgres' --topic billing/db",
    "save 'Reminders go out on Tuesdays.' --supersedes {monday}",
    "save 'The mail server is shared.' --tag billing",
]

BOARD_ROUTES = [
    "/api/pulse",
    "/api/progress",
    "/api/overview",
    "/api/decisions",
    "/api/decisions?after={latest}",
    "/api/memories",
    "/api/memories?status=all&type=decision&tag=billing&scope=project&order=title&page=1",
    "/api/memories?q=cents&within=text&flag=drifted",
    "/api/memory?id={ledger}",
    "/api/memory?id={symbol}",
    "/api/history?id={rounding}",
    "/api/recall?q=ledger+in+Postgres+tag:billing",
    "/api/recall?q=staging+tag:deploy&budget=1",
    "/api/recall?q=ledgre+tag:unused",
    "/api/fading?days=700",
    "/api/proposals",
    "/api/memory?id=nothing",
    "/api/memories?order=nothing",
    "/api/nothing",
    "/api/attention",
    "/api/unanswered",
]
