from hypothesis import given, settings
from hypothesis import strategies as st

from engram_md import count_tokens
from engram_md.budget.pack import pack
from engram_md.budget.rendering import Item
from tests.samples import texts

items = st.builds(
    Item,
    forms=st.lists(texts, min_size=1, max_size=3),
    fuller=st.lists(texts, max_size=2),
    section=st.sampled_from(["", "# One", "# Two"]),
    hit=st.none(),
    lead=st.none(),
    is_counted=st.booleans(),
)


@settings(max_examples=300)
@given(st.lists(items, max_size=8), st.integers(1, 500))
def test_packing_never_exceeds_the_budget_and_counts_the_rest(items, budget):
    packed = pack(items, budget, empty="Nothing was found at all.")
    assert packed.tokens == (count_tokens(packed.text + "\n") if packed.text else 0) <= budget
    left_out = [item for n, item in enumerate(items) if n not in packed.chosen]
    assert packed.omitted == sum(item.is_counted for item in left_out)
    assert not packed.omitted or budget < 4 or str(packed.omitted) in packed.text[-20:]
