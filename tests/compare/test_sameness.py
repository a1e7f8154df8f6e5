from hypothesis import given
from hypothesis import strategies as st

from engram_md.compare.sameness import Wording, same_groups, say_the_same


@given(*[st.text("aA1 \n`*_-.,!?\"'#>)", max_size=12)] * 2)
def test_sameness_takes_any_text_and_is_symmetric(one, other):
    assert Wording(one).matches(Wording(one))
    assert say_the_same(one, other) == say_the_same(other, one)


def test_a_vague_text_does_not_join_two_that_differ():
    texts = ["Use lock for writes.", "Use a lock for writes.", "Use the lock for writes."]
    assert same_groups(texts) == [[0, 1], [2]]
