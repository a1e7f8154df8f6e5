"""Five months of a small project, in which a release writes every kind of state that it has."""

import shlex

from tests.project import Project
from tests.release.stores import NOW

FILES = {
    "src/ledger.py": "def post(amount):\n    return amount * 100\n\n\ndef void():\n    return 0\n",
    "src/limits.toml": "retries = 3\n",
    "src/mail/send.py": "SENDER = 'billing'\n",
    "src/mail/footer.txt": "Thank you.\n",
    "src/tax.go": "package tax\n\nfunc Rate() int { return 20 }\n",
    "src/tax.rs": "fn rate() -> u8 { 20 }\n",
    "src/tax.ts": "export function rate(): number { return 20; }\n",
    "docs/adr/0001-queue.md": (
        "# 1. Queue webhooks\n\nDate: 2025-11-03\n\n## Status\n\nAccepted\n\n"
        "## Context\n\nReceivers time out.\n\n## Decision\n\nWebhooks go through a queue.\n"
    ),
    "AGENTS.md": "# Conventions\n\n- Always write dates in ISO order.\n",
    "docs/decisions/0001-pdf.md": (
        "# 1. Send invoices as PDF\n\nDate: 2025-12-01\n\n## Status\n\nAccepted\n\n"
        "## Decision\n\nInvoices are sent as PDF.\n"
    ),
    "CLAUDE.md": "# Style\n\n- Never abbreviate a currency.\n",
    "web/app.ts": "export const PAGE_SIZE = 25;\n",
    "memories/upgrade.md": (
        "---\nid: upgrade\ntype: todo\nstatus: open\ncreated: 2026-01-05\n---\n"
        "Upgrade the PDF renderer.\n"
    ),
}

SAVES = {
    "files": "decision 'The ledger is a set of flat files.' --tag billing",
    "ledger": (
        "decision 'Refunds need transactions.' --title 'Billing keeps its ledger in Postgres'"
        " --topic-key billing/db --tag billing --importance 0.8 --supersedes {files} --pr 12"
    ),
    "staging": "fact 'Staging is rebuilt every night.' --topic-key deploy/staging --tag deploy",
    "release": (
        "workflow 'Tag the commit, then deploy it to staging.' --title 'Making a release'"
        " --tag deploy --depends-on {staging} --alias shipping --role backend"
    ),
    "no_print": "rule 'Never print in library code.' --check 'print[(]' --yes",
    "tabs": "rule 'Indent with tabs.' --yes",
    "outage": "episode 'The card gateway was down for an hour.'",
    "backfill": "episode 'The invoice backfill ran overnight.'",
    "freeze": "context 'Merges are frozen for the audit.' --expires 7d",
    "wrong": "fact 'Coupons stack.'",
    "monday": "fact 'Reminders go out on Mondays.' --tag billing",
    "symbol": (
        "pattern 'Amounts are in cents.' --anchor src/ledger.py#post --contract post(amount)"
        " --pinned --yes"
    ),
    "file": "fact 'Failed charges are tried again.' --anchor src/limits.toml",
    "folder": "preference 'Keep receipts short — naïve readers skim.' --anchor src/mail",
    "claim": "fact '`SENDER` is billing, in `src/mail/send.py`.'",
    "sample": "fact 'The demo login is password=Tr0ub4dor3xyz' --not-secret Tr0ub4dor3xyz",
    "languages": (
        "error 'The tax rate is written out in each client.' --anchor src/tax.go#Rate"
        " --anchor src/tax.rs#rate --anchor src/tax.ts#rate --anchor 'src/tax.*'"
    ),
}


def tell(folder, monkeypatch):
    """Gives the project, and ids by name."""
    project, ids = Project(folder / "project"), {}

    def run(line, where=project):
        return where.json(*shlex.split(line.format_map(ids)))

    def at(moment):
        for name in ("ENGRAM_MD_NOW", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            monkeypatch.setenv(name, moment)

    at("2026-01-05T09:00:00Z")
    for path, text in FILES.items():
        project.write(path, text)
    project.git("init", "-q")
    run("init --no-commit --no-hook")
    project.commit("Start")
    ids["upgrade"] = "upgrade"
    for name, line in SAVES.items():
        ids[name] = run(f"save {line}")["id"]
    run("forget {wrong}")
    run("feedback {release} positive")
    ids["entity"] = run("entity add Ledger 'Posts payments.' --type service --alias books")["id"]
    run("link Ledger uses {ledger}")
    project.commit("Remember")

    at("2026-05-29T09:00:00Z")
    ids["record"] = run("import docs/adr")["results"][0]["id"]
    ids["point"] = run("import AGENTS.md --yes")["results"][0]["id"]
    run("session start --session rounding --goal 'Fix refund rounding'")
    ids["rounding"] = run("save decision 'Refunds round half up.' --topic-key billing/round")["id"]
    at("2026-05-29T10:00:00Z")
    run("save decision 'Refunds round half to even.' --topic-key billing/round")
    run("save error 'Refund rounding lost a cent on split payments.'")
    ids["summary"] = run("session end --summary 'Refund rounding is fixed.'")["id"]
    project.commit("Fix refund rounding")

    at("2026-05-30T09:00:00Z")
    package = Project(project.root / "web")
    run("init --no-hook --include docs/decisions --include CLAUDE.md")
    ids["included"] = run("show docs/decisions/0001-pdf.md --no-touch")["id"]
    run("init web/memories --no-commit --no-hook")
    line = "save pattern '`PAGE_SIZE` is 25.' --anchor app.ts#PAGE_SIZE --depends-on {ledger}"
    ids["package"] = run(line, package)["id"]
    ids["download"] = run("save fact 'Customers download invoices.' --depends-on {included}")["id"]
    project.commit("Add the web package")

    at("2026-06-01T09:00:00Z")
    run("recall 'ledger in Postgres' --topic billing/db")
    run("decay")

    at("2026-06-02T09:00:00Z")
    other = Project(folder / "other")
    project.git("clone", "-q", "--bare", ".", "../origin.git")
    project.git("clone", "-q", "../origin.git", "../other")
    project.git("remote", "add", "origin", "../origin.git")
    for _ in range(3):
        run("show {outage}", other)
    run("sync", other)
    run("show {backfill}")
    run("sync")
    run("show {backfill}")

    at(NOW)
    ids["single"] = run("save rule 'Indent with spaces.' --supersedes {tabs}")["proposal"]
    lines = "TYPE: rule | TEXT: Never edit a migration.\nTYPE: fact | TEXT: CI runs on Debian."
    ids["batch"] = run(f"save-session '{lines}'")["proposal"]
    run("observe 'Ask whether credit notes need numbers.'")
    ids["package_rule"] = run("save rule 'Never inline a style.'", package)["proposal"]
    run("session start --session invoices --goal 'Number the invoices'")
    assert not project.dirty
    return project, ids
