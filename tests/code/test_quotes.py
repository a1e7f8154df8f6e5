"""What is quoted from code is masked, and a file of one line is read once."""

import pytest

from engram_md.code.claims import Claim, ClaimKind
from engram_md.code.source_file import SourceFile
from engram_md.code.symbols import read_code

SECRET = "Tr0ub4dor-xyz9"


def source(path, text):
    return SourceFile(path, text.encode(), lambda: read_code(path, text.encode()))


@pytest.mark.parametrize(
    ("path", "code", "name", "stated", "hidden"),
    [
        ("s.py", f'DB_PASSWORD = "{SECRET}"', "DB_PASSWORD", '"changeme"', SECRET),
        ("s.py", f'FIRST = "{SECRET}"\nDB_PASSWORD = FIRST', "DB_PASSWORD", '"changeme"', SECRET),
        ("s.py", f'DSN = "postgres://app:{SECRET}@db"', "DSN", '"sqlite"', SECRET),
        ("s.py", "DB_PASSWORD = 84629173", "DB_PASSWORD", "1234", "84629173"),
        ("s.py", 'if x:\n\n    # <private>\n    W = "Acme"\n# </private>', "W", '"me"', "Acme"),
        ("s.yml", f'- name: DB_PASSWORD\n  value: "{SECRET}"', "value", '"none"', SECRET),
        ("s.env", "DB_PASSWORD=84629173-Abc", "DB_PASSWORD", "1234", "84629173"),
    ],
)  # fmt: skip
def test_a_changed_secret_breaks_a_claim_and_is_not_shown(path, code, name, stated, hidden):
    verdict = source(path, code + "\n").verdict(Claim(ClaimKind.VALUE, name, stated))
    assert name in verdict
    assert hidden not in verdict


def test_a_value_beside_a_secret_is_shown():
    lines = ["type K = PKey<Private>;", f'const PASSWORD: &str = "{SECRET}";', "const N: u8 = 3;"]
    code = source("s.rs", "\n".join(lines))
    assert code.verdict(Claim(ClaimKind.VALUE, "N", "2")) == "`N` is now 3, not 2"


def test_a_private_span_hides_the_doc_of_a_file():
    code = b"# Copyright <private>\n\n# Made for Acme.\n\n# </private>\nx = 1\n"
    assert "Acme" not in read_code("a.py", code).doc


def test_no_command_prints_a_secret_from_code(project):
    project.write("s.py", 'DB_PASSWORD = "changeme"\n')
    project.note("pw", '`DB_PASSWORD` is "changeme" in development.', anchors="[s.py]")
    project.note("rule", "No values in manifests.", type="rule", check='["value:"]')
    project.commit()
    project.write("s.py", f'DB_PASSWORD = "{SECRET}"\n')
    project.write("pod.yml", f"- name: DB_PASSWORD\n  value: {SECRET}\n")
    for command in ("diff HEAD", "list --drifted", "brief DB_PASSWORD", "relevant s.py"):
        printed = project.run(*command.split()).output + str(project.json(*command.split()))
        assert "is no longer" in printed
        assert SECRET not in printed
    [violation] = project.json("advise", "pod.yml")["violations"]
    assert violation["text"] == "value: [REDACTED]"


def test_the_symbols_of_one_line_do_not_each_bring_a_copy_of_it():
    code = "".join(f"function f{n}(a){{return a+{n}}};var c{n}=f{n}(1);" for n in range(100))
    assert len(source("bundle.js", code).part("f1")) < 3 * len(code)


def test_many_names_are_read_as_one_is():
    code = source("a.js", "var " + ",".join(f"C_{n}={n},xC_{n}=0.5" for n in range(40)))
    verdicts = [code.verdict(Claim(ClaimKind.VALUE, f"C_{n}", "0.5")) for n in range(40)]
    assert verdicts == [f"`C_{n}` is now {n}, not 0.5" for n in range(40)]


def test_a_name_inside_a_private_span_is_not_listed(project):
    hidden = "# <private>\nclass AcmeDeal:\n    def close(self): ...\n# </private>\n"
    project.write("s.py", f"def total(): ...\n{hidden}")
    project.note("tax", "Totals include tax.", anchors="[s.py]")
    project.commit()
    printed = project.run("brief", "totals tax").output + str(project.json("brief", "totals tax"))
    assert "[total]" in printed
    assert "Acme" not in printed
