"""What the included files name is dead only if the repository once had it."""

import json
import re
import shutil

import pytest

from engram_md.code import former
from tests.project import Project

pytestmark = pytest.mark.usefixtures("without_a_model")


def package(name, **scripts):
    return json.dumps({"name": name, "scripts": scripts})


BEFORE = {
    "package.json": package("shop", preview="vite preview", lint="a", audit="b", tsc="tsc -b"),
    "web/package.json": package("@shop/web", lint="c", e2e="d", dev="e"),
    "Makefile": "docs:\n\tmkdocs\nship pack: docs\n\tscp\nfmt:\n\truff\ntest-db:\n\tpytest\n",
    "api/Makefile": "seed:\n\tpython seed.py\n",
    "justfile": "@bench size='1':\n  hyperfine\nup:\n  docker\n",
    "src/mail.py": "def send_letter():\n    pass\n\n\n"
    "class Source: ...\nclass Parcel: ...\nMail = 1\n",
    "src/rates.py": "RATES = [1, 2, 3]\n",
    "src/legacy/tax.py": "def old_tax():\n    pass\n",
    "src/sums.py": "from lib import fetch_all\n\n\ndef add_up():\n    pass\n\n\n"
    "class Ledger:\n    def post(self):\n        pass\n",
    "src/api.gen.ts": "let a\n",
    "src/main.ts": "let b\n",
    "web/src/index.ts": "let c\n",
    "api/src/index.ts": "let d\n",
    "docs/set up.md": "Text.\n",
}
AFTER = {
    ".gitignore": "*.gen.ts\n",
    "package.json": package("shop", serve="vite preview"),
    "web/package.json": package("@shop/web", lint="c", dev="e"),
    "Makefile": "include mk/*.mk\n.PHONY: ship\ndocs:\n\tmkdocs\ntest-%:\n\tpytest\n",
    "mk/style.mk": "fmt:\n\truff\n",
    "api/Makefile": "run:\n\tpython\n",
    "justfile": "up:\n  docker\n",
    "lib/rates.py": BEFORE["src/rates.py"],
    "src/sums.py": "class Ledger:\n    kind = 'post'\n",
    "src/cart/cart.py": "# It replaces send_letter.\ndef add_up(source, mail):\n    pass\n",
    "web/src/main.ts": "let b\n",
    "api/src/index.ts": "let d\n",
}
INSTRUCTIONS = (
    "`npm run preview`\n\nRates: `src/rates.py`.\n\nNever call `npm run preview` in CI.\n"
)
CASES = [
    ("Letters are in `src/mail.py:12`.", "src/mail.py"),
    ("| Job | File |\n|---|---|\n| letters | ./src/mail.py |", "./src/mail.py"),
    ("See `src/legacy/`, `src/legacy/*.py` and `src/*.py`.", "src/legacy/ src/legacy/*.py"),
    ("Read [this](docs/set%20up.md#top), not https://example.com/src/mail.py.", "docs/set up.md"),
    ("```\n├── mail.py\n└── sums.py\n```", "mail.py"),
    ("In web, `src/main.ts` starts it. Rates are in `rates.py`.", ""),
    ("Types are in `src/api.gen.ts`. Add `src/YourChange.py`.", ""),
    ("Call `send_letter()`, `add_up()` and `Ledger.post`.", "send_letter Ledger.post"),
    ("Use `fetch_all` and `postal.send_letter()`.", ""),
    ("```python\nx = tax.old_tax()\ndef send_letter(): ...\n```", "tax.old_tax"),
    ("Prices are in `src/pricing/rules.go`, and go to `dist/js/a.js`.", "src/pricing/rules.go"),
    ("Add a file such as `src/your/thing.py`.\n\nFor example:\n\n- src/my/thing.py", ""),
    ("Fill in the column `Source`, and call `Parcel` or `Mail`.", "Parcel Mail"),
    ("```sh\n$ npm run preview  # look\nnpm run serve\nnpm run never\n```", "preview"),
    ("Run `yarn preview`, `bun run lint` or `pnpm run audit`.", "preview lint audit"),
    ("Run `pnpm audit`, `yarn tsc` or `npm run preview --if-present`.", ""),
    ("```sh\ncd web\nnpm run lint\nnpm run e2e\n```", "e2e"),
    ("Run `cd web && npm run lint`, `pnpm -r lint` or `cd <app> && npm run preview`.", ""),
    ("```\n" + "".join(f"cd p{n} && make\n" for n in range(40)) + "make ship\n```", "ship"),
    ("Run `pnpm --filter @shop/web e2e`.", "e2e"),
    ("Run `npm run e2e -w web` and `yarn workspace @shop/web lint`.", "e2e"),
    ("In `web/`:\n\n```\nnpm run lint\nnpm run e2e\n```", "e2e"),
    ("Run `make -j4 docs fmt test-db ship X=1` and `make -C api seed`.", "ship seed"),
    ("Run `just bench 3` or `just up bench`, and make pack lists short.", "bench"),
    ("`src/mail.py` was removed. Never run `make ship`. `old_tax` no longer exists.", ""),
    ("Do not run:\n\n```\nmake ship\n```\n\n<!-- `src/mail.py` -->", ""),
    ("Niemals `make ship` starten.\n\n以下は禁止です。\n\n- `src/mail.py` を戻す", ""),
    ("手紙はここです。\n\n- `src/mail.py`", "src/mail.py"),
    ("We used to run `make ship`. `yarn preview` is deprecated.", ""),
    ("See [mail][m].\n\n[m]: src/mail.py", "src/mail.py"),
    ("Never push without `npm run lint`.", "lint"),
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return tmp_path_factory.mktemp("audit") / "shop"


@pytest.fixture
def shop(made, tmp_path):
    """The instructions were written after the removals, which must hide none of them."""
    if not made.exists():
        project = Project.create(made)
        for files, message in ((BEFORE, "Build it"), (AFTER, "Tidy up")):
            project.git("rm", "-rq", ".")
            for path, text in files.items():
                project.write(path, text)
            project.commit(message)
        project.write("memories/engram.toml", 'include = ["AGENTS.md", "web/AGENTS.md"]\n')
        project.write("AGENTS.md", INSTRUCTIONS)
        project.write("web/AGENTS.md", "Be brief.\n")
        project.commit()
    return Project(shutil.copytree(made, tmp_path / "shop"))


def dead(project):
    problems = project.json("lint")["problems"]
    found = (
        (p, re.match(r"dead .*?: (.*?) (?:was removed|names nothing)", p["message"]))
        for p in problems
    )
    return [(p["path"], p["line"], name[1]) for p, name in found if name]


def test_only_what_was_once_here_is_dead(shop):
    text, starts = "", []
    for case, _ in CASES:
        starts.append(text.count("\n"))
        text += f"## Part\n\n{case}\n\n"
    shop.write("AGENTS.md", text.replace("\n", "\r\n"))
    shop.write("web/AGENTS.md", "Edit `src/index.ts`.\nRun `npm run lint` and `npm run e2e`.\n")
    found = dead(shop)
    for (case, names), start, end in zip(CASES, starts, [*starts[1:], 10_000], strict=True):
        own = [name for path, line, name in found if path == "../AGENTS.md" and start < line <= end]
        assert sorted(" ".join(own).split()) == sorted(names.split()), case
    in_web = [(line, name) for path, line, name in found if "web" in path]
    assert in_web == [(1, "src/index.ts"), (2, "e2e")]


def test_init_and_lint_name_the_commit_and_the_successor_and_agents_are_told(shop):
    assert "the script `preview` no longer exists" in shop.run("list", "--drifted").stdout
    commit = f'in {shop.git("rev-parse", "HEAD~")[:7]} "Tidy up"; it may now be'
    for output in (shop.run("init").stdout, shop.run("lint").stdout.replace("warning: ", "")):
        assert (
            f"AGENTS.md:1: dead script: preview was removed from package.json {commit} serve"
            in output
        )
        assert f"AGENTS.md:3: dead path: src/rates.py was removed {commit} lib/rates.py" in output
    assert len(shop.ids("list", "--drifted")) == 2
    shop.write("package.json", BEFORE["package.json"])
    assert len(shop.ids("list", "--drifted")) == 1


def test_a_branch_hears_only_of_what_it_took_away(shop):
    block = "```sh\njust up\nmake ship\npython lib/rates.py\n```"
    shop.write("AGENTS.md", f"{block}\n\nOr:\n\n```python\nadd_up()\n```\n")
    shop.commit()
    shop.git("rm", "-q", "justfile", "lib/rates.py", "src/cart/cart.py")
    shop.write("Makefile", "docs:\n\tship\n")
    reports = [shop.json("diff", "HEAD")]
    shop.commit()
    shop.git("checkout", "-q", "HEAD~")
    reports.append(shop.json("diff", "HEAD..main"))
    for report in reports:
        named = re.findall(r"`(.*?)` no longer exists", json.dumps(report["doubts"]))
        assert {*named} == {"up", "lib/rates.py", "add_up"}


def test_only_a_review_waits_for_the_lines_of_a_long_history(shop, monkeypatch):
    monkeypatch.setattr(former, "_FEW_COMMITS", 1)
    shop.write("AGENTS.md", "Call `send_letter()`.\n\nRun `make ship`.\n")
    assert shop.run("list").stdout.count("(drifted)") == 1
    assert len(shop.ids("list", "--drifted")) == 2
    assert shop.run("list").stdout.count("(drifted)") == 2


def test_findings_follow_the_work_tree_new_commits_and_other_branches(shop):
    shop.write("AGENTS.md", "Call `add_up()`, and run `just up`.\n")
    shop.commit()
    assert dead(shop) == []
    shop.git("rm", "-q", "justfile", "src/cart/cart.py")
    assert shop.run("lint").stdout.count("by a change that is not committed") == 2
    shop.commit("Drop both")
    assert shop.run("lint").stdout.count('"Drop both"') == 2
    shop.git("commit", "--amend", "-qm", "Drop them")
    assert shop.run("lint").stdout.count('"Drop them"') == 2


@pytest.mark.parametrize(
    ("option", "word", "names"),
    [
        ("--depth=1", "shallow", []),
        ("--filter=blob:none", "partial", ["src/rates.py"]),
        ("--filter=tree:0", "partial", []),
    ],
)
def test_an_incomplete_clone_says_so_and_fetches_nothing(shop, tmp_path, option, word, names):
    shop.git("config", "uploadpack.allowFilter", "true")
    shop.git("clone", "-q", option, shop.root.as_uri(), str(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    before = clone.git("count-objects", "-v")
    assert [name for _, _, name in dead(clone)] == names
    assert f"this clone is {word}" in clone.run("init").stdout
    assert clone.git("count-objects", "-v") == before


def test_a_record_and_a_repository_without_commits_have_no_findings(shop):
    shop.write(
        "docs/adr/0001-mail.md",
        "# 1. Mail\n\n## Status\n\nAccepted\n\n## Decision\n\n`src/mail.py`\n",
    )
    assert "0001-mail.md:" not in shop.run("init", "--include", "docs/adr").stdout
    shop.git("checkout", "-q", "--orphan", "new")
    assert dead(shop) == []


def test_a_folder_of_other_memories_is_not_called_gone(shop):
    shop.write(".serena/memories/style.md", "Use dataclasses.\n")
    shop.write("AGENTS.md", "Further notes are kept in `.serena/memories`.\n")
    shop.commit()
    assert (dead(shop), shop.ids("list", "--drifted")) == ([], [])
