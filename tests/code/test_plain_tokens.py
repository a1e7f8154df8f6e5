import pytest

from engram_md.code.stamps import short_digest
from engram_md.code.symbols import read_code


def digest(path, source):
    return read_code(path, source.encode()).digest


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "def f(a):\n  return a,1", 'def f(\n\ta,\n):\r\n\t"Doc."\r\n\treturn (a, 1)  # x'),
        ("a.py", "x = 'it\\'s' 'a' f'{b}'", 'x = f"it\'sa{b}"'),
        ("a.py", "from a import b; x = 1 + \\\n 2", "from a import (b,)\nx = (1 + 2)"),
        ("a.py", "class A(): x = 0XAB, 1.", "class A:\n x = 0xab, 1.0"),
        ("a.py", "with a as b, c: d", "with (a as b, c,): d"),
        ("a.py", "del a, b\nfor x, y in z: x[1, 2]", "del (a, b)\nfor (x, y) in z: x[1, 2,]"),
        ("a.js", "f(a => new A, {'k': .50})", "/** x */ f((a) => new A(), { k: 0.5, },);"),
        ("a.js", "x = a && b || 'c'", 'x = (a && b) || "c";'),
        ("a.jsx", "x = <p>a b <i/></p>", 'x = (\n<p>\n a\n b{" "}\n <i />\n</p>\n)'),
        (
            "a.ts",
            "type T = 1 | 2; type O = {a: 1, b: 2}",
            "type T =\n| 1\n| 2\ntype O = {a: 1; b: 2;}",
        ),
        (
            "a.go",
            "package a\nfunc f() { g(1); h() }",
            "package a\nfunc f() {\ng(\n1,\n)\nh() // x\n}",
        ),
        ("a.rs", "fn f() { g(1); }", "/// Doc.\nfn f() {\n g(\n1,\n);\n}"),
        ("a.java", "class A { int x = 1; }", "/** Doc. */\nclass A\n{\n\tint x=1;\n}"),
        ("a.kt", "fun f(a: Int) = 1;", "/* x */ fun f(\n a: Int,\n) = 1\n"),
        (
            "a.c",
            "#define A 1+2\nint a[]={1};",
            "#define A 1 /* x */ + \\\n 2 // y\nint a[] = {1,};",
        ),
        ("a.rb", "def f() g('a') end", '# Doc.\ndef f()\n  g("a")\nend'),
        ("a.php", "<?php f('a');", '<?php\n# x\nf("a",);'),
        ("a.yml", "a:\n- 'x'\nb: {c: 1}", "# x\na:\n    - x\n\nb:\n    c: 1  # y"),
        ("a.toml", "a=['x']", '# x\na = [\n  "x",\n]'),
        ("a.json", '{"a":[1,2]}', '{\n  "a": [1, 2]\n}\n'),
        ("a.ini", "[a]\nb=1", "; x\n[a]\n\nb = 1"),
        ("a.sh", "a -b|c", "# x\n\na \\\n  -b | c  # y"),
        ("a.sql", "select a,b from t", "-- x\nselect a, b\n  from t"),
        ("a.css", "a{b:c}", "/* x */\na {\n  b: c;\n}"),
        ("a.html", "<p><b>a b</b></p>", "<!-- x -->\n<p>\n  <b>a\n b</b>\n</p>"),
        ("Dockerfile", "FROM a\nRUN b c", "# x\nFROM a\n\nRUN b \\\n  c"),
        ("Makefile", "a: b\n\tc\n", "# x\na:  b\n\tc\n\n"),
        ("a.swift", "func f(){g(1)}", "// x\nfunc f() {\n  g(1)\n}"),
        ("a.coffee", "if a\n  b\nc", "if  a\n\n    b\nc\n"),
        ("a.py", "x = not (a == b) or (c * d) + e", "x = not a == b or c * d + e"),
        ("a.py", "for a in (b or c): f(f'{a+1}')", 'for a in b or c:\n f(f"{a + 1}")'),
        ("a.ts", "f(() => a = b!, ...c as D)", "f(() => (a = b!), ...(c as D))"),
        ("a.md", "one two three", "one\ntwo  three\n"),
    ],
)
def test_comments_and_formatting_do_not_count(path, before, after):
    assert digest(path, before) == digest(path, after)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "if a:\n b\n c", "if a:\n b\nc"),
        ("a.py", "(a + b) * c", "a + b * c"),
        ("a.py", "y = (x,)", "y = (x)"),
        ("a.py", "y[x,]", "y[x]"),
        ("a.py", "x = 'a b'", "x = 'a  b'"),
        ("a.py", "x = 'a\\n b'", "x = 'a\\n c'"),
        ("a.py", "x = r'\\n'", "x = '\\n'"),
        ("a.py", "x = f'{a}'", "x = '{a}'"),
        ("a.py", "x = f'{a:>3}'", "x = f'{a:>4}'"),
        ("a.py", "x = f'{a=}'", "x = f'{a = }'"),
        ("a.py", "x = b'a'", "x = 'a'"),
        ("a.py", "x = 1", "x = 1.0"),
        ("a.py", "f", "f()"),
        ("a.js", "for (;a;) b", "for (a;;) b"),
        ("a.js", "function f() { return a }", "function f() { return\na }"),
        ("a.js", "if (a); b", "if (a) b"),
        ("a.js", "x = `a ${b}`", "x = `a${b}`"),
        ("a.js", "[a] = b", "[, a] = b"),
        ("a.js", "x = '1'", "x = 1"),
        ("a.jsx", "<p>a <i/></p>", "<p>a<i/></p>"),
        ("a.rs", "fn f() { a }", "fn f() { a; }"),
        ("a.c", "#define F(x) y", "#define F (x) y"),
        ("a.c", 'char *a = "// b";', 'char *a = "// c";'),
        ("a.rb", "x = '#{a}'", 'x = "#{a}"'),
        ("a.php", "<?php f('$a');", '<?php f("$a");'),
        ("a.yml", "a:\n  b: 1\n  c: 2", "a:\n  b: 1\nc: 2"),
        ("a.yml", "a: 1", "a: '1'"),
        ("a.yml", "{{ if }}\na:\n  b: 1\n  c: 2", "{{ if }}\na:\n  b: 1\nc: 2"),
        ("a.json", '{"a b": 1}', '{"a  b": 1}'),
        ("a.sh", "rm a/b", "rm a /b"),
        ("a.sh", "a\nb", "a b"),
        ("a.sh", "echo '$a'", 'echo "$a"'),
        ("a.css", "a .b {}", "a.b {}"),
        ("a.coffee", "if a\n  b\nc", "if a\n  b\n  c"),
        ("a.nim", "if a:\n\tb\nc", "if a:\n\tb\n\tc"),
        ("a.py", "if a: b; c", "if a: b\nc"),
        ("a.py", "a - (b - c)", "a - b - c"),
        ("a.py", "(a < b) < c", "a < b < c"),
        ("a.py", "(-a) ** b", "-a ** b"),
        ("a.py", "[(a for a in b)]", "[a for a in b]"),
        ("a.py", "assert (a, b)", "assert a, b"),
        ("a.ts", "f<T>(a).b", "f<T>(a.b)"),
        ("a.js", "f = () => ({a})", "f = () => {a}"),
        ("a.js", "x = /a b/", "x = /a  b/"),
        ("a.js", "x = (await a).b", "x = await a.b"),
        ("a.go", "type T struct { A\nB }", "type T struct { A B }"),
        ("a.rb", "puts\nx", "puts x"),
        ("a.php", "<?php ($a . $b) * 2;", "<?php $a . $b * 2;"),
        ("a.sh", "echo ${#a} b", "echo ${#a} c"),
        ("a.scss", "a { b: url(http://c) }", "a { b: url(http://d) }"),
        ("a.md", "# One", "# Two"),
        ("a.bin", "\0a b", "\0a  b"),
    ],
)
def test_a_change_of_meaning_counts(path, before, after):
    assert digest(path, before) != digest(path, after)


@pytest.mark.parametrize(
    ("path", "source", "stored"),
    [
        (
            "a.go",
            'package a\nconst (\n\tA = 1\n\tf = "a\\n"\n)\nfunc f() {\n\tg(`x`)\n\th()\n}',
            "e054467f",
        ),
        ("a.py", "class A:\n  @b\n  def f(c=1.50): return f'{c}', (d)", "a01ab6e8"),
        ("a.tsx", 'export const f = (a: string) => <p b="c">d {`e${a}`}</p>;', "a7f4c1f8"),
        ("a.rs", "#[a]\nfn f<'a>() { b(r#\"c\"#, 'd'); }", "513b0cf2"),
        ("a.java", "class A { int f() { return (1 + 2) * 3; } }", "ad0c2e58"),
        ("a.kt", 'fun f(a: Int) = "${a}"', "833c847a"),
        ("a.cs", 'class A { string f() => @"a""b"; }', "e0bd0604"),
        ("a.c", "#define A 1\nint f(void) { return A; }", "97beabe5"),
        ("a.rb", 'def f(a)\n  puts "#{a}", /b/\nend', "aba06cbe"),
        ("a.php", "<?php function f($a) { return 'b' . $a; }", "7f87c01f"),
        ("a.ini", '[a]\nb = "c ; d"', "f3b48ba4"),
        ("a.swift", 'let a = """\n b // c\n"""', "a21d78f7"),
        ("a.yml", "a: [1, b]", "ff651034"),
    ],
)
def test_digests_stay_as_teammates_have_stored_them(path, source, stored):
    code = read_code(path, source.encode())
    assert short_digest(code.digest, [symbol.digest for symbol in code.symbols or ()]) == stored


@pytest.mark.parametrize("string", ['""""""', '""""a" b"""'])
def test_a_kotlin_string_that_opens_with_a_quote_hides_no_later_change(string):
    files = (read_code("a.kt", f"val s = {string}\nfun f() = {n}\n".encode()) for n in (1, 2))
    assert len({file.named("f")[0].digest for file in files}) == 2
