"""`advise`: the constraints on some files, and the lines that break them."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from engram_md.budget import rendering
from engram_md.budget.deliver import Pack, Request, deliver
from engram_md.budget.nearby import most_that_fit, nearby_items
from engram_md.budget.rendering import Item
from engram_md.code.stamps import short_digest
from engram_md.code.violations import CheckResult, Unchecked, Violation, violations
from engram_md.find.applicability import holds_where_caller_is
from engram_md.find.hits import Hit, hits_of
from engram_md.find.nearness import Audience, Near, Reach, memories_about
from engram_md.find.packages import checked_in, place_paths
from engram_md.index.cards import Card
from engram_md.memory.annotations import as_annotations
from engram_md.memory.fields import Memory
from engram_md.memory.model import Problem
from engram_md.memory.text import Json, counted
from engram_md.stores.view import View

NAMED_FILES = 12


@dataclass(frozen=True)
class Advice(Pack):
    """`results` are the constraints. The budget limits the text; it never hides a violation
    from `violations` or from the exit status."""

    violations: Sequence[Violation] = ()
    unchecked: Sequence[Unchecked] = ()
    problems: Sequence[Problem] = field(default=(), kw_only=True, repr=False)
    """These put the violations and unchecked patterns in words, each at its place in the files."""
    told: Sequence[str] = field(default=(), kw_only=True, repr=False)
    """Each thing in the text has a key here, by which later advice can leave it out."""

    @property
    def annotations(self) -> str:
        """Gives the problems as GitHub's workflow commands."""
        totals = counted(len(self.violations), "violation") if self.violations else "No violations"
        if self.unchecked:
            totals += f"; {counted(len(self.unchecked), 'pattern')} not checked"
        return as_annotations(self.problems, f"{totals}.")

    def to_json(self) -> Json:
        names = ("id", "title", "type", "summary", "contract", "anchors", "check")
        return {
            "constraints": [rendering.as_json(hit, names) for hit in self.results],
            "violations": [violation._asdict() for violation in self.violations],
            "unchecked": [pattern._asdict() for pattern in self.unchecked],
            **self.sizes(),
        }


def advise(
    view: View,
    paths: Sequence[str],
    budget: int,
    touch: bool,
    audience: Audience,
    *,
    staged: bool = False,
    since: str | None = None,
    known: Collection[str] = (),
    already_given: Collection[str] = (),
    unasked: bool = False,
) -> Advice:
    """Memories that are `known` are ignored. Those `already_given` are left out, but checked.

    Advice that is `unasked` has a general rule only if the files break it.
    """

    def admits(card: Card) -> bool:
        return audience.admits(card) and card.id not in known

    view, asked, packages = place_paths(view, paths, admits, staged=staged, since=since)
    nears = memories_about(view, packages)
    checks = [view.memory(near.card) for near in nears if near.card.has_check]
    findings = violations(checks, asked.tree, asked.files, asked.added, checked_in(packages))
    new = {key: finding for key, finding in _keyed(findings) if key not in already_given}
    broken = {finding.id for finding in new.values()}
    faulted = {finding.id for finding in findings}

    if unasked:
        nears = [near for near in nears if near.card.id in faulted or not _is_general(view, near)]
    nears = sorted(_not_given(nears, already_given), key=lambda near: near.card.id not in broken)
    listed = nears[: most_that_fit(budget)]
    items = nearby_items(hits_near(view, listed), listed, "# Constraints", budget)
    keys = [
        _key(near) if item.is_part else near.card.id
        for near, item in zip(listed, items, strict=True)
    ]
    # The broken constraints come before the places, so that a small budget still explains itself.
    first = sum(near.card.id in broken for near in listed)
    items[first:first] = [
        Item([str(finding)], section="# Violations", is_essential=True) for finding in new.values()
    ]
    keys[first:first] = new

    request = Request(view, "advise", " ".join(asked.files[:NAMED_FILES]), touch and bool(listed))
    unlisted = len(nears) - len(listed)
    given = deliver(
        items, budget, request, separator="\n", empty="No constraints.", unlisted=unlisted
    )
    shared = {m.id: m for m in checks if m.id in faulted and view.folders.shares(m)}
    return Advice(
        **vars(given),
        violations=[finding for finding in findings if isinstance(finding, Violation)],
        unchecked=[finding for finding in findings if isinstance(finding, Unchecked)],
        problems=[_problem(view, finding, shared.get(finding.id)) for finding in findings],
        told=[keys[number] for number in given.forms],
    )


def hits_near(view: View, nears: Sequence[Near]) -> list[Hit]:
    hits = hits_of(view, [near.card for near in nears])
    pairs = zip(hits, nears, strict=True)
    return [replace(hit, score=near.score) for hit, near in pairs]


def gist_key(memory_id: str) -> str:
    """Keys the summary of a long memory, which leaves the rest of it to give."""
    return f"{memory_id} (gist)"


def _is_general(view: View, near: Near) -> bool:
    """A rule of a package's store is no general one to a caller outside that package."""
    return near.reach is Reach.GENERAL and holds_where_caller_is(view, near.card)


def _not_given(nears: Sequence[Near], already_given: Collection[str]) -> list[Near]:
    """Passing mentions only fill spare room, or each edit of a file would bring a few more."""
    left = [
        near
        for near in nears
        if near.card.id not in already_given and _key(near) not in already_given
    ]
    is_rest = len(left) < len(nears) and all(near.reach is Reach.PASSING for near in left)
    return [] if is_rest else left


def _key(near: Near) -> str:
    """Keys a memory by the files that it names, since an excerpt on one leaves the rest to give."""
    return " ".join([near.card.id, *near.names]) if near.names else gist_key(near.card.id)


def _keyed(findings: Sequence[CheckResult]) -> Iterator[tuple[str, CheckResult]]:
    """Keys each finding without its line's number, which any edit above it changes."""
    seen: Counter[CheckResult] = Counter()
    for finding in findings:
        same = (
            finding._replace(line=0)
            if isinstance(finding, Violation)
            else finding._replace(reason="")
        )
        seen[same] += 1
        yield f"{finding.id} {short_digest(same, seen[same])}", finding


def _problem(view: View, finding: CheckResult, memory: Memory | None) -> Problem:
    """Words a finding for a pull request, where a private memory, given as None, is only cited."""
    if isinstance(finding, Violation):
        title = f": {memory.title}" if memory else ""
        return Problem(finding.path, finding.line, f"Breaks [mem:{finding.id}]{title}")
    if memory is None:
        return Problem("", 1, f"[mem:{finding.id}] not checked")
    return Problem(view.main.from_top(memory.file), 1, str(finding))
