import os

import pytest

from engram_md import count_tokens


@pytest.mark.parametrize(
    "command",
    ["prime", "brief pay", "advise src", "relevant src", "graph", "graph --mermaid", "timeline s1",
     "session context", "seance session"],
)  # fmt: skip
def test_every_rung_keeps_to_its_budget(payments, command):
    for budget in (1, 6, 30, 70):
        printed = payments.run(*command.split(), "--budget", budget).stdout
        assert count_tokens(printed.replace(os.linesep, "\n")) <= budget


def test_content_counts_as_use_and_listing_does_not(project, store):
    project.note("a", "The cache is Redis.", type="rule")
    for command in (["search", "cache"], ["list"], ["recall", "cache", "--no-touch"]):
        project.run(*command)
    assert store.folder.journal.uses() == {}
    for command in (["recall", "cache"], ["show", "a"], ["prime"], ["brief", "a"], ["advise", "x"]):
        project.run(*command)
    assert store.folder.journal.uses()["a"].times == 4


def test_only_an_answer_or_advice_renews_a_memory(project, team):
    project.note("mail", "Bounces are retried.", type="decision", anchors="app.py")
    journal = team.folder.journal
    assert team.recall("which database do analysts query?").leads
    assert len(team.prime().results) > 10
    assert journal.uses() == {}
    team.recall("how long are logs kept?")
    assert set(journal.uses()) == {"n4"}
    team.prime(paths=["app.py"])
    assert set(journal.uses()) == {"n4", "mail"}
