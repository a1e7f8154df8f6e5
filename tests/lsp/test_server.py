"""The server as a whole: what it survives, what it leaves alone, and a real editor."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from engram_md.index.search_index import SearchIndex
from engram_md.serve import client as warm_client
from tests.lsp.client import Client
from tests.project import COMMAND

MANUAL = Path(__file__).parents[2] / "docs" / "editing.md"
REQUESTS = {
    "hover": {},
    "definition": {},
    "completion": {},
    "codeLens": {},
    "references": {"context": {"includeDeclaration": True}},
    "codeAction": {"context": {"diagnostics": []}},
}
BROKEN = [
    "",
    "\0\0",
    "\ud83d [mem:keys]",
    "---",
    "---\n---",
    "---\n- a\n---\n",
    "---\n? [a]\n: b\n---\n",
    "---\nanchors: {a: b}\ntags: &a [x]\nroles: *a\n---\n",
    "---\ntags: " + "[" * 5000 + "\n---\n",
    '---\nanchors: ["a\\0b", "", "#", "/", "**"]\n---\n[a](%00.md)',
    "---\rid: a\r---\r[mem:nope]\r",
    "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n",
]


def ask_everything(file):
    for index in {0, len(file.text) // 2, len(file.text)}:
        file.cursor = index
        for method, params in REQUESTS.items():
            file.ask(method, **params)
    for method, params in REQUESTS.items():
        file.ask(method, position={"line": 9999, "character": 9999}, **params)


def test_no_text_makes_a_request_fail(draft, editor, shop):
    code = editor.open(shop.root / "src/pay.py")
    for text in BROKEN:
        ask_everything(draft.type(text))
        ask_everything(code.type(text))
    assert "over the limit of 1 MiB" in draft.type("x\n" + "x" * (1 << 20)).marked[0][1]


def test_a_store_may_come_and_go(editor, project):
    project.memories.rmdir()
    code = editor.open(project.root / "app.py", "# [mem:gone]\n")
    ask_everything(code)
    assert editor.ask("workspace/symbol", {"query": "gone"}) == []
    project.note("gone", "Text.", status="retracted")
    assert code.await_diagnostics().diagnostics
    shutil.rmtree(project.memories)
    assert not code.await_diagnostics().diagnostics
    ask_everything(code)
    assert not editor.said("window/showMessage")


def test_broken_settings_are_told_once_and_the_file_is_still_checked(editor, shop):
    shop.write("memories/engram.toml", "commit = [")
    file = editor.open(shop.memories / "new.md", "---\ntittle: A\n---\n")
    assert [under for under, _ in file.type(file.text).marked] == ["tittle"]
    assert "title: A" in file.act("Change to", "tittle").text
    [message] = editor.said("window/showMessage")
    assert "engram.toml" in message["message"]


def test_without_a_model_symbols_go_by_keywords(connect, shop, monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    found = connect().ask("workspace/symbol", {"query": "request carries"})
    assert [symbol["name"] for symbol in found] == ["Idempotency keys"]


def test_typing_does_not_wait_for_the_model(draft, editor, monkeypatch):
    is_loading, may_load, load = threading.Event(), threading.Event(), SearchIndex.load

    def slowly(*arguments):
        is_loading.set()
        may_load.wait()
        return load(*arguments)

    monkeypatch.setattr(SearchIndex, "load", slowly)
    search = editor.begin("workspace/symbol", {"query": "amounts"})
    try:
        assert is_loading.wait(30)
        assert "Ledger rows" in draft.offers("[mem:nope] [mem:‸")
        assert draft.diagnostics
    finally:
        may_load.set()
    assert editor.result(search)


def test_what_is_no_file_is_passed_over(editor):
    file = {"uri": "untitled:1", "languageId": "markdown", "version": 1, "text": "[mem:a]"}
    editor.tell("textDocument/didOpen", {"textDocument": file})
    at = {"textDocument": {"uri": "untitled:1"}, "position": {"line": 0, "character": 1}}
    assert editor.ask("textDocument/hover", at) is None


def test_a_named_store_and_the_global_one_are_checked_too(connect, shop):
    editor = connect(str(shop.write("notes/a.md", "A.").parent))
    assert editor.open(shop.root / "notes/b.md", "[[a]] [mem:keys]").marked[0][0] == "[mem:keys]"
    own = Path(shop.json("save", "Mine.", "--scope", "global")["file"])
    assert editor.open(own, "[mem:keys]").diagnostics


def test_positions_are_in_the_units_that_were_agreed(connect, shop):
    editor = connect(general={"positionEncodings": ["utf-8", "utf-16"]})
    assert editor.capabilities["positionEncoding"] == "utf-8"
    [found] = editor.open(shop.memories / "new.md", "😀 [mem:no]").diagnostics
    assert (found["range"]["start"]["character"], found["range"]["end"]["character"]) == (5, 13)


@pytest.mark.usefixtures("forked")
def test_the_command_lends_its_index_and_counts_no_use(shop):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "lsp", "--stdio"], **pipes) as process:
        editor = Client(process.stdout, process.stdin).start(shop.root)
        file = editor.open(shop.memories / "keys.md")
        ask_everything(file)
        assert file.hover("[mem:")
        assert editor.ask("workspace/symbol", {"query": "amounts"})
        asked = ["search", "amounts"], str(shop.root), os.environ, (False, False)
        assert "Ledger rows" in warm_client.ask(*asked)[1]
        editor.stop()
    assert process.returncode == 0
    assert warm_client.ask(*asked) is None
    assert not shop.dirty
    with shop.open() as store:
        assert not store.folder.journal.uses()


def test_an_exit_without_a_shutdown_is_a_failure(shop):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "lsp"], **pipes) as process:
        Client(process.stdout, process.stdin).start(shop.root).tell("exit", None)
    assert process.returncode == 1


def test_other_commands_do_not_import_pygls(shop):
    for arguments in (["list"], ["mcp", "--help"], ["lsp", "--help"]):
        command = [sys.executable, "-X", "importtime", "-m", "engram_md", *arguments]
        imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "click" in imported
        assert "pygls" not in imported


IN_NEOVIM = """
vim.cmd.edit("memories/new.md")
vim.api.nvim_buf_set_lines(0, 0, -1, false, { "😀 [mem:nope] [mem:keys] [mem:led" })
assert(vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end), "no diagnostic")
local client = vim.lsp.get_clients({ bufnr = 0 })[1]
local function ask(method, column)
  vim.api.nvim_win_set_cursor(0, { 1, column })
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  return client:request_sync("textDocument/" .. method, params, 60000, 0).result
end
vim.o.virtualedit = "onemore"
local found = vim.diagnostic.get(0)[1]
io.stdout:write(vim.json.encode({
  marked = vim.api.nvim_get_current_line():sub(found.col + 1, found.end_col),
  hover = ask("hover", 18).contents.value,
  offered = ask("completion", 99).items[1].label,
}))
client:stop()
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="it needs Neovim 0.11 or later")
def test_neovim_with_the_manuals_snippet(shop, tmp_path):
    setup, script = tmp_path / "init.lua", tmp_path / "script.lua"
    setup.write_text(re.search(r"```lua\n(.*?)```", MANUAL.read_text("utf-8"), re.S)[1], "utf-8")
    script.write_text(IN_NEOVIM, "utf-8")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["nvim", "--headless", "-n", "-i", "NONE", "-u", setup, "-l", script],
        env=os.environ | {"PATH": path},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert (seen["marked"], seen["offered"]) == ("[mem:nope]", "Ledger rows")
    assert "Every request carries a key." in seen["hover"]
