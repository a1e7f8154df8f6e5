import pytest

from engram_md.code.anchors import parse_anchor
from engram_md.code.symbols import read_code


@pytest.mark.parametrize(
    ("path", "source", "names"),
    [
        (
            "a.py",
            '# Copyright\n"""The doc.\n\nMore."""\nN = 1\nclass A:\n  @x\n  def f(s): y = 1',
            "N A A.f",
        ),
        (
            "a.js",
            "/** The doc. */\nexport const f = () => 1\nclass A { g() {} }\nfunction h() {}",
            "f A A.g h",
        ),
        (
            "a.ts",
            "// The doc.\nexport interface I { m(): void }\ntype T = 1\nenum E {}",
            "I I.m T E",
        ),
        ("a.tsx", "// The\n// doc.\nexport default function P() { return <b/> }", "P"),
        (
            "a.go",
            "// The doc.\npackage a\ntype S struct{}\nfunc (s *S) M() {}\nfunc F() {}",
            "S S.M F",
        ),
        (
            "a.rs",
            "//! The doc.\nstruct S<T>(T);\nimpl<T> S<T> { fn m() {} }\ntrait R { fn n(); }",
            "S S.m R R.n",
        ),
    ],
)
def test_each_language_gives_symbols_doc_and_lines(path, source, names):
    code = read_code(path, source.encode())
    assert [symbol.name for symbol in code.symbols] == names.split()
    assert (code.doc, code.lines) == ("The doc.", source.count("\n") + 1)


def test_another_language_works_at_file_level():
    assert read_code("a.sql", b"select 1;\n") == (1, "", None)


@pytest.mark.parametrize(
    ("anchor", "inside", "outside"),
    [
        ("./src/", "src/a/b.py", "src2/b.py"),
        ("src/*.py", "src/b.py", "src/a/b.py"),
        ("src/**/*.py", "src/b.py", "src/b.js"),
        ("src/*.{ts,tsx}", "src/a.tsx", "src/a.js"),
        ("*.sql", "db/a.sql", "db/a.sql.txt"),
        ("src\\a.py#A::f", "src/a.py", "src/a.pyi"),
        ("app/[id]/*.ts", "app/[id]/page.ts", "app/i/page.ts"),
    ],
)
def test_what_an_anchor_covers(anchor, inside, outside):
    assert parse_anchor(anchor).covers(inside)
    assert not parse_anchor(anchor).covers(outside)
