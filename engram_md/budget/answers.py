"""Shares a budget among the statements of a question's answers, and its leads."""

from collections.abc import Iterable, Sequence

from engram_md.budget import rendering
from engram_md.budget.quoting import LEADS, NO_ANSWER
from engram_md.budget.rendering import Item
from engram_md.budget.tokens import count_tokens
from engram_md.find.hits import MOST_LEADS, Hit
from engram_md.memory.statements import excerpt, has_clutter, statements
from engram_md.memory.text import without_link_targets

# These three were chosen on the real notes of docs/benchmarks.md.
WORTH_GIVING = 0.003
"""A sentence of the usual length is given if it has this chance of being the wanted statement."""
_OPENINGS_SHARE = 0.6
"""The answers' shortest excerpts may take this share of the budget.

Past that, none would get enough to be of use.
"""
_LEADS_SHARE = 0.2
_USUAL_CHARACTERS = 120
_SHORT = 120  # Tokens. Choosing among so few saves less than it risks.
_NEARLY_ALL = 0.85
_MOST_ANNOUNCED = 8  # Items of a list that come with its lead-in.
_FOR_THE_COUNT = 10  # Tokens for the line that counts what is left out.
_RULE_TOO_LONG = "A rule is whole or only named, and this one is longer than the budget."


def answer_items(
    answers: Sequence[Hit], leads: Sequence[Hit] | None, budget: int, section: str = ""
) -> list[Item]:
    """Makes the items for `deliver`.

    A long answer without room becomes a lead, unless `leads` is None.
    """
    if not answers:
        return [Item([NO_ANSWER], is_counted=False), *map(_lead, leads)] if leads else []
    plain = [_plain(hit, section) for hit in answers]
    excerpts: dict[int, _Excerpt] = {}
    offered, unfit, spent = [], [], count_tokens(section)
    whys: dict[str, str] = {}
    for place, hit in enumerate(answers):
        part = _Excerpt(hit) if hit.bearings and hit.type != "rule" else None
        cost = part.cost if part else count_tokens(plain[place].forms[0], budget) + 1
        room = int(_OPENINGS_SHARE * budget if part and place else budget) - spent
        has_room = cost <= room
        if has_room or not (part and place and leads is not None):
            offered.append((place, has_room))
            if part:
                excerpts[place] = part
        if has_room:
            spent += cost
        elif (part and place) or (hit.type == "rule" and cost > budget):
            unfit.append(hit)
            whys[hit.path] = _why_unfit(cost, room) if part else _RULE_TOO_LONG
    named = [] if leads is None else [*unfit, *leads[: max(MOST_LEADS - len(unfit), 0)]]
    # Only answers count as omitted, and a rule is among those offered already.
    lines = [
        _lead(hit, hit in unfit and hit.type != "rule", whys.get(hit.path, "")) for hit in named
    ]
    for_leads = sum(count_tokens(line.forms[0]) + 1 for line in lines)
    for_leads = min(count_tokens(LEADS) + 2 + for_leads, int(_LEADS_SHARE * budget)) if lines else 0
    _share_out([*excerpts.values()], budget - spent - for_leads - _FOR_THE_COUNT)
    items = [
        (excerpts[n].item(section) if n in excerpts else plain[n])._replace(is_essential=has_room)
        for n, has_room in offered
    ]
    return [*items, *lines]


def _plain(hit: Hit, section: str) -> Item:
    if has_clutter(hit.memory.body) and not statements(hit.memory):
        return Item([rendering.whole(hit)], section=section, hit=hit)
    return rendering.item(hit, section)


def _lead(hit: Hit, is_counted: bool = False, why: str = "") -> Item:
    line = [rendering.lead(hit)]
    return Item(line, section=LEADS, can_clip=False, lead=hit, is_counted=is_counted, why_named=why)


def _why_unfit(cost: int, room: int) -> str:
    return (
        f"Its shortest excerpt takes {cost:,} tokens and the better answers left "
        f"{max(room, 0):,} for that, so it could only be named."
    )


def _share_out(excerpts: Sequence["_Excerpt"], room: int) -> None:
    """The statements of all the answers compete for the room."""
    # When even the best may be no answer, a short excerpt is enough to tell.
    trust = max((each.hit.likelihood or 1 for each in excerpts), default=1) ** 2
    offers = [
        (worth * (each.hit.likelihood or 1) * trust, place, number)
        for place, each in enumerate(excerpts)
        for number, worth in enumerate(each.worths)
    ]
    for worth, place, number in sorted(offers, reverse=True):
        if worth < WORTH_GIVING or room <= 0:
            break
        room -= excerpts[place].add(number, room)
    for each in excerpts:
        room -= each.complete(room)


class _Excerpt:
    """This is the part of a long answer that has been given room."""

    def __init__(self, hit: Hit) -> None:
        self.hit = hit
        self._statements = statements(hit.memory)
        self.worths = [
            bearing * (_USUAL_CHARACTERS / max(len(statement.text), 20)) ** 0.25
            for bearing, statement in zip(hit.bearings, self._statements, strict=True)
        ]
        self._best = max(range(len(hit.bearings)), key=hit.bearings.__getitem__)
        # Any excerpt needs what was decided, and the first sentence where that is the title.
        verdict = [n for n, statement in enumerate(self._statements) if statement.is_verdict][:1]
        opening = [] if hit.memory.has_own_title else [0]
        self._least = self._with_context([self._best, *verdict, *opening])
        self._chosen = set(self._least)
        self._whole = rendering.whole(hit)
        self._is_whole = count_tokens(self._whole, _SHORT) <= _SHORT
        self.cost = count_tokens(self._whole if self._is_whole else self._text(self._least)) + 1

    def add(self, number: int, room: int) -> int:
        """Adds that statement if it fits, and returns what that took."""
        new = self._with_context([number]) - self._chosen
        texts = (without_link_targets(self._statements[n].text) for n in new)
        cost = sum(count_tokens(text, room) + 2 for text in texts)
        if cost > room or self._is_whole:
            return 0
        self._chosen |= new
        self.cost += cost
        return cost

    def complete(self, room: int) -> int:
        """Takes the rest if little is left, since the whole reads better. Returns the cost."""
        whole = count_tokens(self._whole, 2 * self.cost) + 1
        if self._is_whole or whole - self.cost > room or self.cost < _NEARLY_ALL * whole:
            return 0
        self._is_whole = True
        return whole - self.cost

    def item(self, section: str) -> Item:
        """Makes an item that has shorter forms too, since the costs were estimates."""
        extra = sorted(self._chosen - self._least, key=self.worths.__getitem__, reverse=True)
        fewer = (extra[: len(extra) * tenths // 10] for tenths in (9, 7, 4, 0))
        choices = [self._chosen, *(self._least | self._with_context(some) for some in fewer)]
        choices.append(self._with_context([self._best]))
        forms = [self._whole] if self._is_whole else []
        forms += dict.fromkeys(map(self._text, choices))
        return Item(forms, section=section, hit=self.hit, is_part=not self._is_whole)

    def _with_context(self, numbers: Iterable[int]) -> set[int]:
        """Adds the statements that these need, and what a lead-in among them announces."""
        found = set(numbers)
        found.update(*(self._statements[n].continues[:_MOST_ANNOUNCED] for n in tuple(found)))
        waiting = list(found)
        while waiting:
            needs = set(self._statements[waiting.pop()].needs) - found
            found |= needs
            waiting += needs
        return found

    def _text(self, chosen: set[int]) -> str:
        return rendering.entry(self.hit, excerpt(self._statements, chosen, linked=self._best))
