import pytest

from engram_md.code.anchors import parse_anchor
from engram_md.formats.instruction_files import imports_of
from engram_md.formats.points import points
from engram_md.formats.source import File, read_source
from engram_md.memory.parse import parse


def read(text, path="AGENTS.md"):
    return read_source([File(path, text.encode())])


def bodies(text):
    return [entry.memory.body for entry in read(text)[0]]


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("**Never**\n\n- Use eval", "Never: Use eval"),
        ("Never\n- Use eval", "Never: Use eval"),
        ("🚫 **Never:**\n* Use eval", "🚫 Never: Use eval"),
        ("## Do not\n### 2. Code\n- Use eval", "Do not > Code: Use eval"),
        ("# Things to avoid\n## Code\n- Use eval", "Things to avoid > Code: Use eval"),
        ("# やめること\n## Code\n- Use eval", "やめること > Code: Use eval"),
        ("# Pitfalls\n## Code\n- Use eval", "Pitfalls > Code: Use eval"),
        ("# What we shun\n## Code\n- Use eval", "What we shun > Code: Use eval"),
        ("These are banned.\n\n- Use eval", "These are banned: Use eval"),
        ("# =====\n# Never\n# =====\n- Use eval", "Never: Use eval"),
        ("## A\nNEVER!!!\n### B\n- Use eval", "A > NEVER!!! > B: Use eval"),
        ("## A\nNever do this:\n### B\n- Use eval", "A > Never do this > B: Use eval"),
        ("Never:\n\n**Code**\n\n- Use eval", "Never: **Code**\n\n- Use eval"),
        ("Never:\n\n<!-- sorted -->\n\n- Use eval", "Never: Use eval"),
        ("<forbidden>\n\n- Use eval\n\n</forbidden>", "forbidden: Use eval"),
        ("## Never\n1. Use eval\n2. Use exec", "Never:\n\n1. Use eval\n2. Use exec"),
        ("- Never\n  - Use eval", "Never\n- Use eval"),
        ("- **Never:**\n- Use eval", "**Never:**\n- Use eval"),
    ],
)
def test_a_prohibition_opens_its_point(text, body):
    [entry], _ = read(text)
    assert (entry.memory.body, entry.memory.type) == (body, "rule")
    assert body.split()[0] in entry.memory.title


@pytest.mark.parametrize(
    "text",
    [
        "Tee älä näin\n\n- Use eval\n- Use exec",
        "Reject only if all hold:\n\n- It is slow\n- It is new",
        "**Never**\n\nUse eval.\n\nUse exec.",
        "Never do these.\n\nEach has hurt us.\n\n- Use eval\n- Use exec",
        "**Never**\n\n- Use eval\n\nTests count too.\n\n- Use exec",
        "Do not:\n\n```\neval(x)\n```\n\nor\n\n```\nexec(x)\n```",
        "> **Never**\n\n- Use eval\n- Use exec",
    ],
)
def test_a_list_stays_whole_when_its_lead_in_is_not_understood(text):
    assert bodies(text) == [text]


@pytest.mark.parametrize(
    "form",
    [
        "## A\n\n{}:\n\n### B\n\n- Use eval",
        "{}:\n\nKażde nas zabolało.\n\n- Use eval",
        "- Test it\n{}:\n- Use eval",
    ],
)
@pytest.mark.parametrize("never", ["Never", "Nigdy", "Älä koskaan", "ห้ามทำ"])
def test_a_prohibition_stays_with_its_points_in_any_language(form, never):
    [body] = [body for body in bodies(form.format(never)) if "eval" in body]
    assert never in body


@pytest.mark.parametrize(
    "rules",
    [
        ["Use pnpm", "Run the tests", "Keep it simple"],
        ["不要提交密钥。", "先运行测试。", "金额用分保存。"],
    ],
)
def test_a_terse_rule_is_no_lead_in(rules):
    assert bodies("\n\n".join(rules)) == rules


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("# Never use Bazel. Use make.", ["Never use Bazel. Use make."]),
        ("## Do not\n### Guess\n### Hurry\n## B\nTest.", ["Do not: Guess\nHurry", "B: Test."]),
        ("# Nigdy:\n# Wysyłaj kluczy.", ["Nigdy:\nWysyłaj kluczy."]),
        ("# Instructions for coding agents\n## Build\n## Code style\n## Test commands", []),
        ("# Instructions for coding agents", []),
        ("## Never\n\n## Use Cases\n\n## Architecture and design overview", []),
        ("# 必ず日本語で回答", ["必ず日本語で回答"]),
        ("# Всегда отвечай на русском языке", ["Всегда отвечай на русском языке"]),
        ("# Never Push\n<!-- tool:start -->\nTheirs.\n<!-- tool:end -->", ["Never Push"]),
        ("## Never\n- Guess\n# -----\n- Test", ["Never: Guess", "Test"]),
        ("# Rules\n# Use pnpm", ["Rules\nUse pnpm"]),
    ],
)
def test_a_heading_with_nothing_below_is_a_point_unless_it_is_a_name(text, found):
    assert bodies(text) == found


def test_steps_with_bullets_between_them_stay_whole():
    steps = "1. Plan\n- Read the issue\n2. Build\n3. Ship"
    assert bodies(f"# Shop\n\nUpdated in May\n\n## Flow\n\n{steps}")[1:] == [f"Flow:\n\n{steps}"]


@pytest.mark.parametrize("end", ["", "---\n\n"])
def test_a_lone_step_is_no_heading(end):
    assert bodies(f"1. Never push\n\n{end}## Next\n\nTest.") == ["1. Never push", "Next: Test."]


def test_what_is_said_of_a_section_governs_its_subsections():
    text = "## A\n\nAll in this section is banned.\n\n### B\n\n- Use eval"
    assert bodies(text)[-1] == "A > All in this section is banned > B: Use eval"
    for lead in ("以下は禁止です", "严禁以下操作", "次のことは禁止です"):
        assert bodies(f"{lead}。\n\n### B\n\n- eval")[-1] == f"{lead} > B: eval"
    assert bodies("必ず100行以下にする。\n\n### B\n\n- eval")[-1] == "B: eval"


def test_a_lead_in_ends_with_its_list():
    text = "Do:\n- Test\nDon't:\n- Guess\n- Hurry\n\nRun the linter."
    assert bodies(text) == ["Do: Test", "Don't: Guess", "Don't: Hurry", "Run the linter."]


def test_an_import_does_not_lead_in_the_list_below_it():
    assert bodies("@docs/a.md\n\n- One\n- Two") == ["One", "Two"]


def test_each_part_of_a_long_list_has_the_lead_in():
    items = [f"- Module {n} has a long account of what it is there for." for n in range(40)]
    found = bodies("The modules:\n\n" + "\n".join(items))
    assert len(found) > 1 and all(body.startswith("The modules:\n\n- ") for body in found)
    assert [line for body in found for line in body.split("\n")[2:]] == items


@pytest.mark.parametrize("above", ["REJECT if:", "REQUIRE:", "## Forbidden", "## Verboten"])
def test_every_point_is_a_rule_and_known_words_raise_its_rank(above):
    plain, worded = read(f"金額はセントで保存する。\n\n{above}\n\n- Raw SQL")[0]
    assert plain.memory.type == worded.memory.type == "rule"
    assert plain.get("importance") < worded.get("importance")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("## Never\n- [ ] Add a\n- [X] Drop b\n- Guess", ["todo", "done", "rule"]),
        ("☑ Drop a\n☐ Use b\n\nNext:\n[x] Drop c\n[] Use d", ["done", "todo"] * 2),
        ("- ~~Use yarn~~\n- ~~Use npm~~ Use pnpm", ["retracted", "rule"]),
        ("- [-] Drop a\n- [~] Use b", ["done", "todo"]),
        ("Next:\n\n1. [x] Drop a\n2. [ ] Use b", ["done", "todo"]),
        ("- Cleanup\n  - [x] Remove a\n  - [ ] Remove b", ["todo"]),
        ("Beträge sind Cent.\n\n- [x] Remove a", ["rule", "done"]),
        ("- [x] Move the tables to the\nnew schema\n- Never push", ["done", "rule"]),
        ("Setup:\n\n- [x] Install\n\nWe have rules.\n\n- Never push", ["done", "rule"]),
        ("- Never guess\n  - [x] Told the team", ["rule"]),
        ("Like so:\n\n```\n- [x] a\n```", ["rule"]),
    ],
)
def test_a_task_list_is_tasks_with_their_state(text, found):
    assert [entry.text("status") or entry.memory.type for entry in read(text)[0]] == found


def test_a_long_section_does_not_crowd_out_a_short_one():
    tour = "".join(f"- `m{n}/` ist ein Modul.\n" for n in range(30))
    entries, _ = read(f"## Aufbau\n\n{tour}\n## Geld\n\n- Nur Cent.\n- Kein Float.\n")
    best = sorted(entries, key=lambda entry: -entry.get("importance"))[:4]
    assert entries[-1] in best and entries[-2] in best


def test_the_newer_of_two_dated_points_comes_first():
    older, newer = read("- 2025-01-02: Eine Datei\n- 2025-06-02: Die Datenbank")[0]
    assert newer.get("importance") > older.get("importance")


@pytest.mark.parametrize("bullet", ["•\t", "・", "-\u3000", "*\u2009"])
def test_a_pasted_bullet_is_a_bullet_outside_code(bullet):
    code = f"```\n{bullet}c\n```"
    assert bodies(f"{bullet}One\n{bullet}Two\n\n{code}") == ["One", f"Two\n\n{code}"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("詳細は@a.mdを参照。 _@b.md_", ["a.md", "b.md"]),
        ("@My%20Notes.md @app/(shop)/a.md#top", ["My Notes.md", "app/(shop)/a.md"]),
        ("A stray `\n\n@.cursorrules\n\n`@a.md`", [".cursorrules"]),
        ("See @README, @a/notes.txt and @README_ja.md.", ["README", "a/notes.txt", "README_ja.md"]),
        ("@package.json @.env @.ENV @Makefile @param @API.md.bak @/a.md", []),
        ("josé@b.md @types/node @a.md.bak @a.md/b @~/a.md [@kim](a.md) @a%00.md @a.clinerules", []),
    ],
)
def test_an_import_is_told_from_the_words_around_it(text, found):
    assert list(imports_of("CLAUDE.md", text)) == found


def test_a_page_of_a_manual_is_no_instructions():
    kinds = [read("One.", f"docs/{name}.md")[0][0].get("type") for name in ("gemini", "GEMINI")]
    assert kinds == ["fact", "rule"]


def test_a_table_of_contents_and_badges_are_no_rules():
    text = (
        "[![CI](a.svg)](b)\n\n## Index\n\n1. [Build](#build)\n2. [Go](#go)\n\n## Go\n\nSee [a](#a)."
    )
    assert [entry.memory.body for entry in read(text)[0]] == ["Go: See [a](#a)."]


def test_a_bullet_that_looks_back_governs_no_other():
    assert bodies("- `dist/`: never edit these\n- Run it") == [
        "`dist/`: never edit these",
        "Run it",
    ]


def test_preformatted_text_stays_as_it_is():
    assert bodies("<pre>\n- a\n- b\n</pre>") == ["<pre>\n- a\n- b\n</pre>"]


def test_comments_are_left_out_and_lines_are_the_files():
    text = (
        "## Never <!-- a -->\n- One <!-- b\nc -->\n<!--\n\n- Old -->\n- <!-- c -->\n"
        "- <!-- d -->Two `<!-- e -->`\n\n[//]: # (f)\n\n~~~\n<!-- g -->\n~~~"
    )
    found = [(" ".join(entry.memory.body.split()), entry.line) for entry in read(text)[0]]
    assert found == [("Never: One", 2), ("Never: Two `<!-- e -->` ~~~ <!-- g --> ~~~", 8)]
    [whole], _ = read("---\nalwaysApply: false\n---\nTag it. <!-- a -->\n", "a.mdc")
    assert whole.memory.body == "Tag it."


def test_a_comment_among_rows_does_not_part_them_from_their_header():
    top, row = "| Never edit |\n|--|\n| vendor |\n", "| dist |"
    text = (
        f"```\na\n```\n<!-- b -->\n<!-- c -->\n# D\n{top}<!-- | e | -->\n<!-- f\n-->\n{row}\n# G\nH"
    )
    found = [(point.text, point.line + 1) for point in points(text)]
    assert found == [("```\na\n```", 1), (top + row, 7), ("H", 15)]


@pytest.mark.parametrize(
    ("begin", "end"),
    [
        ("<claude-mem-context>", "</claude-mem-context>"),
        ("<!-- BEGIN TRACKER NOTES v:2 -->", "<!-- END TRACKER NOTES -->"),
        ("<!-- tool:start -->", "<!-- tool:end -->"),
        ("<!-- BEGIN:nextjs-agent-rules -->", "<!-- END:nextjs-agent-rules -->"),
        ("<!-- BEGIN: toc (do not edit) -->", "<!-- END: toc -->"),
    ],
)
def test_a_generated_block_is_skipped_and_lines_are_the_files(begin, end):
    text = f"---\ntags: [a]\n---\n\nOne.\n\n{begin}\n# Activity\n\nNone.\n{end}\n\n- Two.\n"
    entries, [remark] = read(text)
    assert [(entry.memory.body, entry.line) for entry in entries] == [("One.", 5), ("Two.", 13)]
    assert "generated" in remark.reason


@pytest.mark.parametrize(
    "text",
    [
        "<!-- MANUAL ADDITIONS START -->\nOurs.\n<!-- MANUAL ADDITIONS END -->",
        "<!-- BEGIN:auto-deploy -->\nOurs.\n<!-- END:auto-deploy -->",
        "<!-- === START OF OUR RULES === -->\nOurs.\n<!-- === END OF OUR RULES === -->",
        "<!-- start of team rules -->\nOurs.\n<!-- end of team rules -->",
        "<!-- tool:start -->\nOurs.\n<!-- tool:start -->\nTheirs.\n<!-- tool:end -->",
        "```\n<!-- tool:start -->\nOurs.\n<!-- tool:end -->\n```",
    ],
)
def test_what_people_wrote_between_marks_is_kept(text):
    assert "Ours." in bodies(text)[0]


@pytest.mark.parametrize(
    ("path", "header", "anchors"),
    [
        ("a.mdc", "globs: *.ts, src/*.{js, jsx}", ("*.ts", "src/*.{js,jsx}")),
        ("a.mdc", 'globs: "*.ts", "Dockerfile"', ("*.ts", "**/Dockerfile")),
        ("a.mdc", "globs: [*.{ts,tsx}]", ("*.{ts,tsx}",)),
        ("a.mdc", "globs: *.ts\nalwaysApply: true", ()),
        ("rules/a.mdc", "globs:\nalwaysApply: true", ()),
        ("web/.cursor/rules/ui/a.mdc", "globs: *.[jt]s,lib/**", ("web/glob:*.[jt]s", "web/lib/**")),
        (".github/instructions/a.instructions.md", 'applyTo: "**"', ()),
        ("a.instructions.md", "applyTo: '**/*.py,!tests/**'", ("glob:**/*.py, !tests/**",)),
        ("a.md", "inclusion: fileMatch\nfileMatchPattern: ['api/**']", ("api/**",)),
        ("a.md", "trigger: glob\nglobs: **/*.go", ("**/*.go",)),
        ("a.md", "paths:\n  - src/**/*.rs", ("src/**/*.rs",)),
        (".claude/rules/a.md", "paths: src/*, lib/**/*", ("src/**", "lib/**/*")),
        ("web/.claude/rules/a.md", "", ("web/",)),
        ("web/.cursor/rules/a.mdc", "globs: web/**, /*.ts", ("web/**", "web/*.ts")),
        ("web/.cursorrules", "", ("web/",)),
        (".clinerules/a.md", "", ()),
    ],
)
def test_a_rule_file_gives_rules_that_are_anchored_by_its_patterns(path, header, anchors):
    entries, _ = read(f"---\n{header}\n---\n- Ids are opaque.\n- Names are short.\n", path)
    assert [(e.get("type"), e.get("anchors")) for e in entries] == [("rule", anchors)] * 2


@pytest.mark.parametrize(
    ("globs", "inside", "outside"),
    [
        ("**/*.ts,!tests/**", "a.ts .x/a.ts", "tests/a.ts a.js"),
        ("!*.test.ts, src/**", "src/a.ts", "src/b/a.test.ts a.ts"),
        ("!vendor", "a.go", "vendor/a.go b/vendor/a.go"),
        ("src/,!src/gen/,src/gen/own.ts", "src/a.ts src/gen/own.ts", "src/gen/a.ts"),
        ("web/*.{css,{ts,tsx}},{a,b/{c,d}}/*", "web/a.css web/a.tsx b/d/x", "web/a.js b/x"),
        ("m/[0-9][0-9]_[!x]*,src/[ab].c", "m/01_a src/b.c", "m/01_x m/a1_a src/c.c"),
        ("app/[id]/*.js,b/*.[jt]s", "app/[id]/a.js app/i/a.js b/a.ts", "app/x/a.js"),
        ("src/**/!(index.ts)", "src/b/a.ts", "src/b/index.ts"),
        ("v+([0-9])/*,a/*(x)b", "v12/a a/b a/xxb", "v/a a/yb"),
        (r"app/\[id\]/\(a\)/*", "app/[id]/(a)/b", "app/i/(a)/b"),
        ("app/[[]id[]]/*,b/[[...c]]/*", "app/[id]/a b/[[...c]]/a", "app/i/a"),
        ("v{1..3}/*", "v2/a", "v4/a"),
        ("/*.ts", "a.ts", "b/a.ts"),
        (r"src\**\*.cs,!src\obj", "src/b/a.cs", "a.cs src/obj/a.cs"),
        ("!(tests|docs)/**", "src/a.ts", "tests/a.ts docs/a.md"),
        ("src/**/!(*.test).@(ts|js)?(x)", "src/a.ts src/b/a.jsx", "src/a.test.ts src/a.go"),
        ("*.ts|*.(c|h),app/(auth)/*", "a.ts a.h app/(auth)/a", "a.js app/auth/a"),
        ("*.ts|*.{py}", "b/a.ts a.py", "a.js"),
        ("@(a|@(b|c)).ts", "a.ts c.ts", "d.ts"),
        ("packages/*/,!__tests__/", "packages/a/b", "packages/c packages/a/__tests__/b"),
        ("src/C#/*.[[:digit:]]", "src/C#/a.1", "src/C/a.1 src/C#/a.x"),
        (r"a\,b.ts,c.ts", "a,b.ts c.ts", "b.ts"),
        (r"\{a,b\}/*", "{a,b}/c", "a/c xa,bx/c"),
    ],
)
def test_a_rule_reaches_the_files_that_its_patterns_mean(globs, inside, outside):
    [entry], _ = read(f"---\nglobs: '{globs}'\n---\nOne.\n", "a.mdc")
    anchors = [parse_anchor(text) for text in entry.get("anchors")]
    files = f"{inside} {outside}".split()
    assert [file for file in files if any(a.covers(file) for a in anchors)] == inside.split()


def test_patterns_start_from_the_folder_whatever_its_name():
    text = "---\nglobs: '*.ts, !gen/**, !app/[id]/old/**'\n---\nOne.\n"
    [anchor] = read(text, "app/[id]/.cursor/rules/a.mdc")[0][0].get("anchors")
    files = ["app/[id]/b/a.ts", "app/[id]/gen/a.ts", "app/[id]/old/a.ts", "app/i/a.ts", "a.ts"]
    assert [*filter(parse_anchor(anchor).covers, files)] == files[:1]


@pytest.mark.parametrize("folder", ["web", "/web", "./web"])
def test_patterns_in_a_line_of_anchors_stay_together(folder):
    header = f"---\nanchors: a.py, {folder}/glob:*.ts, !gen/**, glob:*.go\n---\nOne.\n"
    file, patterns, last = parse(header.encode(), "a.md").memory.anchors
    assert (file, last) == ("a.py", "glob:*.go")
    assert [*filter(parse_anchor(patterns).covers, ["web/a.ts", "web/gen/a.ts"])] == ["web/a.ts"]


@pytest.mark.parametrize("anchor", ["app/[id]/page.tsx", "app/[id]", "app/[id]/**/*.tsx"])
def test_brackets_in_an_anchor_are_part_of_a_name(anchor):
    covers = parse_anchor(anchor).covers
    assert covers("app/[id]/page.tsx") and not covers("app/i/page.tsx")


@pytest.mark.parametrize(
    "anchor", ["{a,b}" * 40, "*a" * 40 + "b", "**/a/" * 40 + "b", "glob:+(a|aa)b"]
)
def test_no_pattern_takes_exponential_time(anchor):
    assert not parse_anchor(anchor).covers("a/" * 80 + "a" * 80)


@pytest.mark.parametrize(
    ("path", "anchors"),
    [
        (".github/copilot-instructions.md", ()),
        ("web/.claude/CLAUDE.md", ("web/",)),
        (".github/workflows/AGENTS.md", (".github/workflows/",)),
    ],
)
def test_instructions_speak_of_the_folder_above_the_hosts(path, anchors):
    assert read("Ids are opaque.", path)[0][0].get("anchors") == anchors


@pytest.mark.parametrize("mode", ["alwaysApply: false", "globs:"])
def test_a_rule_that_is_loaded_on_request_stays_whole(mode):
    header = f"---\ndescription: When releasing\n{mode}\n---\n"
    [entry], _ = read(f"{header}- Tag it.\n- Push it.\n", "cut-a-release.mdc")
    said = [entry.get(name) for name in ("type", "title", "summary")]
    assert said == ["rule", "Cut a release", "When releasing"]


def test_a_note_with_a_similar_header_is_no_rule_file():
    [entry], _ = read("---\ntrigger: a full disk\npaths: [/var]\n---\n- One.\n- Two.\n", "a.md")
    assert entry.get("type") == "fact"


@pytest.mark.parametrize(
    "text",
    [
        "1. Forbidden actions\n\nDrop the table.\n\n2. Background\n\nWe sell shoes.\n",
        "- Never do the following.\n- Drop the table.\n\n## Background\n\nWe sell shoes.\n",
    ],
)
def test_a_lead_in_that_markdown_takes_for_an_item_still_governs(text):
    dropping, selling = (point.body for point in points(text))
    assert "Drop the table" in dropping and dropping.startswith(("Forbidden", "Never"))
    assert selling == "Background: We sell shoes."


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("*.[t,j]s, *.py", "*.[t,j]s"),
        ("[*.[t,j]s, *.py]", "*.[t,j]s"),
        ("'[[:upper:],_]*.ts,*.py'", "[[:upper:],_]*.ts"),
        ("app/(a,b)/**,*.py", "app/(a,b)/**"),
        ("a\\,b.ts,*.py", "a\\,b.ts"),
    ],
)
def test_a_comma_within_a_pattern_does_not_part_it(typed, first):
    [rule], _ = read(f"---\nglobs: {typed}\n---\nNever use var.\n", "a.mdc")
    assert tuple(rule.get("anchors")) == (f"glob:{first}", "*.py")
