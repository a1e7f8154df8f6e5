import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram_md.find.commands import Calls
from engram_md.find.shell_line import MOST_CHARACTERS, MOST_DEPTH, commands_in


def runs(line, entry="pip install"):
    return Calls([command.words for command in commands_in(line)]).has(entry)


@pytest.mark.parametrize(
    "line",
    [
        "pip install",
        "ls | pip install -r -",
        "cd a&&pip install x||true",
        "a | b | c\npip install x\nd > e",
        "sleep 1 & pip install x",
        "ls # it's a comment\r\npip \\\n  install\r\n",
        "(cd a; { pip install x; })",
        'echo "done: $(pip install x)"',
        "echo `pip install x`",
        "v=${X:-$(pip install x)}",
        "diff <(pip install x) y",
        "if ! pip install x; then :; fi",
        "for p in a b; do pip install $p; done",
        "case $x in a|b) ls;; *) pip install x;; esac",
        "echo $(case a in a) ls;; esac); pip install",
        "[[ -f a && ( -f b ) ]] && pip install",
        "echo $((1 << 2))\npip install",
        "a=(1 2) && pip install",
        "function f { pip install; }; f",
        "time { pip install; }",
        "bash -c 'ls; pip install x'",
        "/bin/bash -euo pipefail -lc \"sh -c 'pip install x'\"",
        "eval 'pip install' x",
        'A=1 B="x y" pip install',
        "sudo -EH -u bob env -i A=1 nice -n 5 timeout -s KILL 30 pip install",
        "cat r | xargs -n1 -I {} pip install {}",
        r"find . -name r -exec pip install -r {} \;",
        '"$VENV"/bin/pip3.12 install',
        r"& 'C:\env\Scripts\pip.exe' install",
        "python3 -u -m pip install",
        "uv run --with y pip install",
        "\\pip 'install'",
        "pip -q --proxy host install",
        "2>&1 pip >log install",
        "cat <<-EOF; ls\n\tit's text\n\tEOF\npip install",
        "cat <<EOF && pip install\ntext\nEOF",
        "cat <<EOF\n$(pip install)\nEOF",
        "git commit -m \"$(cat <<'EOF'\nit's (text\nEOF\n)\" && pip install",
    ],
)
def test_a_command_is_found_wherever_it_runs(line):
    assert runs(line)


@pytest.mark.parametrize(
    "line",
    [
        "pip",
        "pip installer",
        "pipx install x",
        "uv pip install x",
        "pip -q help install",
        "echo pip install",
        "sudo grep pip install",
        "command -v pip install",
        "echo 'a; pip install' \"b && pip install\" $'\\'; pip install'",
        "echo '$(pip install)' \"\\$(pip install) \\`pip install\\`\"",
        "echo a \\; pip install",
        "echo $(ls) pip install",
        "echo ${a:-; pip install }",
        "ls # ; pip install",
        "cat > f <<EOF\npip install\n EOF\npip install\nEOF",
        "cat <<'A' <<\\B\n$(pip install)\nA\n`pip install`\nB",
        "cat <<< 'pip install'",
        "ls > pip install",
        "A='pip install'; b=(\npip install\n)",
        "for a in pip install; do :; done",
        "bash -c 'echo $0' 'pip install'",
        "python -c 'pip' install",
        "ssh host pip install",
        "echo 'never closed; pip install",
    ],
)
def test_a_mention_is_no_command(line):
    assert not runs(line)


@pytest.mark.parametrize(
    ("entry", "yes", "no"),
    [
        ("git push", "git -C x -c a=b --no-pager push", "git -C push status"),
        ("git push", "git --git-dir=x push", "git --no-pager stash push"),
        ("git push --force", "git push origin main --force", "git push --force-with-lease"),
        ("git add -A", "git add -vA", "git add -- -A"),
        ("rm -rf", "rm -f -r x", "rm -f x"),
        ("kubectl -n prod", "kubectl delete x -n prod", "kubectl -n test get prod"),
        ("docker compose down", "docker compose -f a.yml down", "docker compose logs down"),
        ("make deploy", "make -C x V=1 deploy", "make -C deploy"),
        ("scripts/deploy.sh", "bash ./scripts/deploy.sh", "old/deploy.sh"),
        ("python -m pytest", "python3 -m pytest -q", "pytest"),
        ("sudo", "ls; sudo ls", "man sudo"),
        ("curl | sh", "curl x | sh", "curl x"),
        ("git push", "git push", "git push --help"),
        ("git checkout --", "git checkout -- a.py", "git checkout main"),
        ("git add .", "git add ./", "git add ./a"),
        ("sed -i", "sed -i.bak s/a/b/ f", "sed -n p f"),
        ("script/test", "./script/test a", "test -f a"),
        ("make test", "make -j 4 clean test", "make -C test"),
        ("mvn install", "./mvnw clean install", "./mvnw clean"),
        ("npm install", "npm i x", "npm run i"),
        ("npm test", "npm run test", "npm run build"),
        ("pnpm run build", "pnpm -F web build", "pnpm add build"),
        ("docker compose up", "docker-compose -f a.yml up", "docker-compose down"),
        ("prisma migrate", "npx -y prisma@latest migrate dev", "npm i prisma@latest migrate"),
        ("pytest", "conda run -n a py -m coverage run -m pytest", "conda install pytest"),
        ("git push:*", "git push origin", "git pull"),
        ("`npm run *`", "npm run build", "npm ci"),
        ("$ pip install ...", "pip install x", "pip list"),
        ("go test ./...", "go test ./...", "go test ./a"),
    ],
)
def test_options_may_stand_anywhere_and_other_words_may_not(entry, yes, no):
    assert runs(yes, entry) and not runs(no, entry)


def test_cd_holds_until_its_shell_ends():
    found = commands_in("cd a; x; (cd .. && cd b; y); z; cd $HOME; w")
    assert [folder for words, folder in found if words[0] != "cd"] == ["a", "b", "a", ""]


def test_what_comes_before_a_limit_counts():
    assert runs("$(" * MOST_DEPTH + "pip install")
    for excess in ("$(" * 50_000, "sudo " * 9999 + "a;", "${" * 999, "a|" * MOST_CHARACTERS):
        assert runs(f"pip install; {excess}") and not runs(f"{excess} pip install")


@given(st.lists(st.sampled_from([*"\\'\"`$(){}<>|&;#=-\n \0a", "<<", "case a in", "sudo", "eval"])))
def test_any_text_can_be_read(pieces):
    assert runs("pip install\n" + "".join(pieces))
