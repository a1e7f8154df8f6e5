import pytest

from tests.project import ids

TEXT = "Add up to 10% of jitter to each key."
WHEN = "thundering herd, load spike on the hour"


def test_a_memory_is_found_by_the_meaning_of_its_when_which_is_not_printed(project, team):
    asked = "a stampede makes traffic surge hourly"
    project.note("plain", TEXT)
    assert "plain" not in ids(team.recall(asked).results)
    saved = project.save(TEXT.replace("10", "20"), "--when", WHEN)
    pack = team.recall(asked)
    assert ids(pack.results)[0] == saved and "herd" not in pack.text
    assert "herd" not in team.recall(asked, wide=True).text


@pytest.mark.parametrize(
    "when", [WHEN, "[thundering herd, spikes]", "\n  - spikes\n  - herd", "spikes " * 60 + "herd"]
)
def test_keywords_find_a_when_in_any_form(without_a_model, project, when):
    project.note("jitter", TEXT, when=when)
    assert project.ids("search", "herd") == project.ids("list", "--filter", "herd") == ["jitter"]
    project.run("lint")
