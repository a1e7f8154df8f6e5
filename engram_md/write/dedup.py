"""`dedup`: merges memories that say the same, and lists for a person those that only may.

It merges by supersession, so that every citation still resolves. Similarity has no part in that:
it only finds the pairs to list.
"""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from engram_md.compare.related import RECORD_TYPES
from engram_md.compare.sameness import differences, same_groups, say_the_same
from engram_md.errors import UsageError
from engram_md.gate.planner import Effect, Plan, Planner
from engram_md.gate.submit import Approval, Verdict, Written, describe, submit
from engram_md.index import analyzer
from engram_md.index.cards import Card
from engram_md.index.corpus import Corpus
from engram_md.index.embedder import Floats
from engram_md.memory.fields import FIELDS, Memory, Merge
from engram_md.memory.model import Scope, Severity, Status, Value, without_stale_tag
from engram_md.memory.occasions import joined_when, when_field
from engram_md.memory.text import Json, clip, counted
from engram_md.secrets.mask import MASK
from engram_md.stores.open import OpenStores

MOST_PRINTED = 20
MOST_LISTED = 1000
_NEAREST = 3  # Pairs for each memory, or a thousand made from one template would give 500,000.
_MOST_DIFFERENCES = 3
_ROWS_AT_ONCE = 256
_JOINED_FIELDS = [name for name, about in FIELDS.items() if about.merge is Merge.JOIN]
_EQUAL_FIELDS = [name for name, about in FIELDS.items() if about.merge is Merge.KEEP_APART]


class Difference(NamedTuple):
    field: str
    """It is `text`, or a key of the front matter."""
    first: str
    second: str

    def __str__(self) -> str:
        first, second = (f'"{side}"' if side else "nothing" for side in (self.first, self.second))
        return f"{self.field}: {first} / {second}"


@dataclass(frozen=True)
class ClosePair:
    """These two memories may be duplicates or opposites."""

    first: Memory
    second: Memory
    similarity: float | None
    """It is None without an embedding model."""
    differences: tuple[Difference, ...]

    @property
    def command(self) -> str:
        """Gives the command that retires the second memory in favour of the first."""
        scope = ["--scope", "global"] if self.first.scope is Scope.GLOBAL else []
        return shlex.join(["engram-md", "supersede", self.second.id, self.first.id, *scope])

    @property
    def text(self) -> str:
        lines = [f"{one.citation} {clip(one.title, 100)}" for one in (self.first, self.second)]
        lines += [f"  {difference}" for difference in self.differences]
        return "\n".join([*lines, f"  to keep only the first: {self.command}"])

    def to_json(self) -> Json:
        sides = {"first": self.first, "second": self.second}
        return {
            **{name: {"id": m.id, "title": m.title, "path": m.path} for name, m in sides.items()},
            "similarity": self.similarity,
            "differences": [difference._asdict() for difference in self.differences],
            "command": self.command,
        }


@dataclass(frozen=True)
class Deduplicated(Written):
    """Reports the merges, and the close pairs that were left alone."""

    listed: tuple[ClosePair, ...] = ()
    """These are the closest pairs in order, up to 1,000."""
    listed_total: int = 0

    @property
    def text(self) -> str:
        if not self.listed:
            return super().text
        shown = self.listed[:MOST_PRINTED]
        lines = [super().text, ""]
        lines.append(f"{counted(self.listed_total, 'close pair')} left for you to judge:")
        lines.append("\n\n".join(pair.text for pair in shown))
        if more := self.listed_total - len(shown):
            lines.append(f"\n{more:,} more; --json gives the closest {len(self.listed):,}.")
        return "\n".join(lines)

    def to_json(self) -> Json:
        listed = [pair.to_json() for pair in self.listed]
        return super().to_json() | {"listed": listed, "listed_total": self.listed_total}

    @property
    def _when_empty(self) -> str:
        return "Nothing to merge." if self.listed else super()._when_empty


class _Comparable(NamedTuple):
    """Holds a memory, and all that must agree before another can stand for it."""

    position: int
    card: Card
    memory: Memory
    prose: dict[str, str]
    """These texts may be worded in another way."""
    fields: dict[str, str]
    """These values must be equal."""


class Close(NamedTuple):
    first: _Comparable
    second: _Comparable
    similarity: float | None


def dedup(
    stores: OpenStores, threshold: float, scope: str | None, approval: Approval | None
) -> Deduplicated:
    if not 0 < threshold <= 1:
        raise UsageError(f"the threshold is a similarity above 0 and up to 1, not {threshold:g}")
    view = stores.view(private=False)  # A merge moves text from one file to another.
    owner, now = stores.folders.named(scope).scope, view.seconds
    clusters, close = view.with_corpus(lambda corpus: _survey(corpus, owner, threshold, now))

    def make_plan(planner: Planner, verdict: Verdict) -> Plan:
        chosen = [cluster for n, cluster in enumerate(clusters) if verdict.takes(n)]
        effects = [_merge(planner, keeper, copies) for keeper, *copies in chosen]
        merged = counted(sum(len(cluster) - 1 for cluster in chosen), "duplicate")
        details = "\n".join(line for effect in effects for line in describe(effect))
        return planner.plan(f"Merge {merged}", effects, details)

    listed = tuple(_described(pair) for pair in close[:MOST_LISTED])
    written = submit(stores, scope, make_plan, approval)
    return Deduplicated(**vars(written), listed=listed, listed_total=len(close))


def _survey(
    corpus: Corpus, scope: str, threshold: float, now: float
) -> tuple[list[list[Card]], list[Close]]:
    """Finds the clusters to merge, each with its keeper first, and close pairs among the rest."""
    clusters: list[list[Card]] = []
    close: dict[tuple[int, int], Close] = {}
    for entries in _comparable(corpus, scope, now):
        kept, same_text = [], []
        for group in same_groups([entry.prose["text"] for entry in entries]):
            found = _clusters([entries[n] for n in group])
            clusters += [[entry.card for entry in one] for one in found if len(one) > 1]
            first, *others = keepers = [cluster[0] for cluster in found]
            same_text += [Close(first, other, 1.0) for other in others]
            kept += keepers
        kept.sort(key=lambda entry: _precedence(entry.card), reverse=True)
        alike = _alike(corpus, kept, threshold) if corpus.embedder else _with_same_terms(kept)
        for pair in (*same_text, *alike):
            if pair.first.card.id != pair.second.card.id:  # `lint` reports a shared id.
                close.setdefault((pair.first.position, pair.second.position), pair)
    return clusters, sorted(close.values(), key=lambda pair: -(pair.similarity or 0))


def _comparable(corpus: Corpus, scope: str, now: float) -> Iterator[list[_Comparable]]:
    """Yields groups of memories that could stand for each other, in order of precedence."""
    snapshot, groups = corpus.snapshot, defaultdict(list)
    served = snapshot.served(now)
    for n, card in enumerate(snapshot.cards):
        if served[n] and card.is_own and card.scope == scope and card.type not in RECORD_TYPES:
            groups[card.type, card.namespace, frozenset(card.roles), card.expires].append((n, card))
    unreadable = {p.path for p in snapshot.problems(now) if p.severity is Severity.ERROR}
    for group in groups.values():
        if len(group) > 1:
            group.sort(key=lambda member: _precedence(member[1]), reverse=True)
            yield [
                _entry(n, card, snapshot.memory(card, now), card.path in unreadable)
                for n, card in group
            ]


def _precedence(card: Card) -> tuple[bool, bool, float, str]:
    return bool(card.topic_key), card.pinned, card.date or 0, card.path


def _entry(position: int, card: Card, memory: Memory, has_error: bool) -> _Comparable:
    title = without_stale_tag(memory.title)
    has_title = "title" in memory.stated and replace(memory, title=title).has_own_title
    prose = {
        "text": memory.body or title,
        "title": title if has_title else "",
        "summary": memory.stated_summary,
    }
    status = memory.status_text.strip().lower()
    known = {
        **{name: _as_unordered(getattr(memory, name)) for name in _EQUAL_FIELDS},
        # A folder that a person chose may say what the text does not, as `dont/` does.
        "folder": "" if memory.topic_key else memory.path.rpartition("/")[0],
        "status": "" if status == Status.ACTIVE else status,
    }
    fields = {name: _as_text(value) for name, value in memory.extra.items()}
    fields.update(sorted(known.items()))
    # What was masked or could not be read may differ unseen, so each file gets its own value.
    if has_error:
        fields["unreadable field in"] = card.path
    if any(MASK in text or "\ufffd" in text for text in (*prose.values(), *fields.values())):
        fields["masked text in"] = card.path
    return _Comparable(position, card, memory, prose, {name: v for name, v in fields.items() if v})


def _as_unordered(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(sorted(set(map(str, value))))
    return "" if value is None else str(value)


def _as_text(value: Value) -> str:
    if value and isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _clusters(entries: list[_Comparable]) -> list[list[_Comparable]]:
    """Splits memories that have one text into clusters that agree in all else too."""
    if len(entries) == 1:
        return [entries]
    titles, summaries = (
        {n: group[0] for group in same_groups([e.prose[name] for e in entries]) for n in group}
        for name in ("title", "summary")
    )
    clusters: dict[object, list[_Comparable]] = {}
    ids: set[str] = set()
    for n, entry in enumerate(entries):
        key = titles[n], summaries[n], frozenset(entry.fields.items())
        # A topic key is an address that others write to, so its holder is never merged away.
        stays = entry.card.id in ids or (entry.card.topic_key and key in clusters)
        clusters.setdefault(n if stays else key, []).append(entry)
        ids.add(entry.card.id)
    return list(clusters.values())


def _with_same_terms(entries: Sequence[_Comparable]) -> Iterator[Close]:
    earlier: dict[frozenset[str], list[_Comparable]] = defaultdict(list)
    for entry in entries:
        if terms := frozenset(analyzer.terms(entry.prose["text"])):
            yield from (Close(other, entry, None) for other in earlier[terms][:_NEAREST])
            earlier[terms].append(entry)


def _alike(corpus: Corpus, entries: Sequence[_Comparable], threshold: float) -> Iterator[Close]:
    """Pairs each memory with the nearest of those before it that are at least that similar."""
    passages = [_passages(corpus, entry.position) for entry in entries]
    means = np.stack([vectors.mean(axis=0) for vectors in passages])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    least = threshold - 0.001  # Vectors are stored as 16-bit floats.
    for start in range(0, len(means), _ROWS_AT_ONCE):
        end = start + _ROWS_AT_ONCE
        for n, cosines in enumerate(means[start:end] @ means[:end].T, start):
            near = np.flatnonzero(cosines[:n] >= least)
            if len(near) > _NEAREST:
                near = near[np.argpartition(-cosines[near], _NEAREST)[:_NEAREST]]
            for m in sorted(near.tolist()):
                # Long memories on one subject have like means, so their passages must match too.
                matches = passages[m] @ passages[n].T
                similarity = float(max(matches.max(axis=0).mean(), matches.max(axis=1).mean()))
                if similarity >= least:
                    yield Close(entries[m], entries[n], round(min(similarity, 1.0), 2))


def _passages(corpus: Corpus, position: int) -> Floats:
    text = corpus.text_of_card[position]
    return corpus.text_vectors(corpus.starts[text] + np.arange(corpus.counts[text]))


def _described(pair: Close) -> ClosePair:
    first, second = pair.first, pair.second
    # The command that is offered should not narrow what a memory covers.
    if first.card.anchors and not second.card.anchors and not first.card.topic_key:
        first, second = second, first
    found = tuple(
        Difference(name, clip(one, 60), clip(other, 60))
        for name, one, other in _differences(first, second)
    )
    return ClosePair(first.memory, second.memory, pair.similarity, found)


def _differences(first: _Comparable, second: _Comparable) -> Iterator[tuple[str, str, str]]:
    for name, one in first.prose.items():
        if not say_the_same(one, other := second.prose[name]):
            found = differences(one, other) or [(repr(one), repr(other))]  # Only the layout.
            yield from ((name, *sides) for sides in found[:_MOST_DIFFERENCES])
            if rest := found[_MOST_DIFFERENCES:]:
                one, other = (" … ".join(filter(None, side)) for side in zip(*rest, strict=True))
                yield f"{name}, {counted(len(rest), 'more place')}", one, other
    ours, theirs = (
        entry.fields
        | {"check": ", ".join(sorted(entry.memory.check)), "topic_key": entry.card.topic_key or ""}
        for entry in (first, second)
    )
    for name in ours | theirs:
        if ours.get(name, "") != theirs.get(name, ""):
            yield name, ours.get(name, ""), theirs.get(name, "")


def _merge(planner: Planner, keeper: Card, copies: list[Card]) -> Effect:
    kept, *others = memories = [planner.memory(card) for card in (keeper, *copies)]
    ids = {memory.id for memory in memories}
    fields: dict[str, object] = {}
    for name in _JOINED_FIELDS:
        added = [item for memory in others for item in getattr(memory, name)]
        # A link between the copies would become a link to itself.
        if name == "depends_on":
            added = [target for target in added if target not in ids]
        elif name == "relations":
            added = [relation for relation in added if relation.target not in ids]
        if not set(added) <= set(getattr(kept, name)):
            fields[name] = list(dict.fromkeys([*getattr(kept, name), *added]))
    if (when := joined_when(*(memory.when for memory in memories))) != joined_when(kept.when):
        fields |= when_field(kept.extra, when)
    if (importance := max(memory.importance for memory in memories)) > keeper.importance:
        fields["importance"] = importance
    # Feedback against one copy is feedback against the statement.
    stated = [memory.confidence for memory in memories if "confidence" in memory.stated]
    if stated and min(stated) != kept.confidence:
        fields["confidence"] = min(stated)
    if any(card.pinned for card in copies):
        fields["pinned"] = True
    # At once: `links.supersede` would read the plan and rewrite the keeper for every copy.
    retired = tuple(card.id for card in copies)
    fields["supersedes"] = list(dict.fromkeys([*kept.supersedes, *retired]))
    planner.change(keeper, fields, touch=False)
    for card in copies:
        planner.change(card, {"status": Status.SUPERSEDED, "superseded_by": [kept.id]}, touch=False)
        planner.note("superseded", card, f"a duplicate of {keeper.id}", by=keeper.id)
    reason = f"merged with {counted(len(copies), 'duplicate')}"
    return replace(planner.effect("updated", keeper, reason), superseded=retired)
