"""Decides what decay does to each memory. It writes nothing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from engram_md.decay.headers import FileHeader
from engram_md.decay.last_edits import LastEdits
from engram_md.memory.dates import format_day, from_seconds
from engram_md.memory.model import DAY, Status, half_life, retention
from engram_md.repo.journal import Use
from engram_md.repo.settings import Settings

FOLD_DAYS = 30


class Reason(NamedTuple):
    kind: str
    """It is `decayed`, `expired`, `revived`, `stale`, `verified` (the tag is cleared) or `used`."""
    reason: str
    retention: float | None = None


@dataclass
class Ruling:
    file: FileHeader
    findings: list[Reason] = field(default_factory=list)
    fields: dict[str, object] = field(default_factory=dict)
    tag: bool | None = None
    """This says whether to add or remove the stale tag."""


@dataclass(frozen=True)
class DecayRules:
    settings: Settings
    uses: Mapping[str, Use]
    past: LastEdits
    now: float
    is_dormant: bool

    def rulings(self, files: list[FileHeader]) -> list[Ruling]:
        """Gives a ruling for each of the memories that is to change."""
        files = [file for file in files if file.status in (Status.ACTIVE, Status.DECAYED)]
        horizons = [self._edits_matter_since(file) for file in files]
        windows = [(file.path, since) for file, since in zip(files, horizons, strict=True)]
        month_ago = self.now - FOLD_DAYS * DAY
        self.past.fetch(windows + [(c.path, month_ago) for c in files if self._is_fold_due(c)])
        rulings = map(self._rule, files, horizons)
        return [ruling for ruling in rulings if ruling.findings]

    def last_renewal(self, file: FileHeader, edited: float | None) -> float | None:
        """Gives the time from which a memory's retention is counted."""
        if (last := _latest(self._written(file), self._used(file), edited)) is None:
            return None
        return _latest(last, self.past.hidden_until.get(file.path))

    def fades_at(self, file: FileHeader, edited: float | None) -> float | None:
        """Says when a memory's retention reaches the floor, unless it is renewed first."""
        last, days = self.last_renewal(file, edited), self._half_life(file)
        if last is None or days is None or not (floor := self.settings.retention_floor):
            return None
        moment = last - days * DAY * math.log2(floor)
        return moment if math.isfinite(moment) else None

    def stale_at(self, file: FileHeader, edited: float | None) -> float:
        """Says when a memory that can go stale does so, unless it is updated first."""
        updated = _latest(self._written(file), edited, self.past.hidden_until.get(file.path))
        return (updated or 0) + self.settings.stale_days * DAY

    def _rule(self, file: FileHeader, since: float) -> Ruling:
        ruling = Ruling(file)
        if file.expires is not None and file.expires <= self.now:
            ruling.fields["status"] = Status.EXPIRED
            ruling.findings.append(Reason("expired", f"its time ran out on {_day(file.expires)}"))
            return ruling
        edited = self.past.last_edit(file.path, since)
        if file.status == Status.DECAYED:
            self._revive(ruling, edited)
        else:
            self._fade(ruling, edited)
        if Status.ACTIVE in (file.status, ruling.fields.get("status")):
            self._tag(ruling, edited)
        self._fold(ruling)
        return ruling

    def _fade(self, ruling: Ruling, edited: float | None) -> None:
        file = ruling.file
        last = _latest(self._written(file), self._used(file), edited)
        left = self._retention(file, self.last_renewal(file, edited))
        if last is not None and left < self.settings.retention_floor and not self.is_dormant:
            left, floor = self._retention(file, last), self.settings.retention_floor
            reason = f"unused since {_day(last)}; retention {left:.3f} is under {floor:g}"
            ruling.fields["status"] = Status.DECAYED
            ruling.findings.append(Reason("decayed", reason, round(left, 4)))

    def _revive(self, ruling: Ruling, edited: float | None) -> None:
        file = ruling.file
        was_updated = file.created and file.updated and file.updated > file.created
        used, edited = self._used(file), _latest(edited, file.updated if was_updated else None)
        last = _latest(used, edited)
        left = self._retention(file, last)
        if file.pinned:
            reason = "it is pinned"
        elif last is not None and left >= self.settings.retention_floor:
            reason = f"{'used' if last == used else 'edited'} on {_day(last)}"
        else:
            return
        ruling.fields["status"] = Status.ACTIVE
        ruling.findings.append(Reason("revived", reason, round(left, 4)))

    def _tag(self, ruling: Ruling, edited: float | None) -> None:
        file = ruling.file
        if not can_go_stale(file) or (updated := _latest(self._written(file), edited)) is None:
            return
        is_tagged = file.is_tagged
        limit = self.now - self.settings.stale_days * DAY
        if is_tagged and updated > max(limit, file.stale_since or limit):
            ruling.tag = False
            ruling.findings.append(Reason("verified", f"updated on {_day(updated)}"))
        elif not is_tagged and self.stale_at(file, edited) <= self.now:
            ruling.tag = True
            ruling.findings.append(Reason("stale", f"not updated since {_day(updated)}"))

    def _fold(self, ruling: Ruling) -> None:
        """Writes recorded use into the file, at most monthly unless the status changes anyway."""
        file = ruling.file
        month_ago = self.now - FOLD_DAYS * DAY
        is_due = self._is_fold_due(file) and not self.past.was_folded(file.path, month_ago)
        if (is_due or "status" in ruling.fields) and (fields := self._unfolded(file)):
            use = self.uses[file.id]
            ruling.fields |= fields
            reason = f"{use.times:,} in all, the last on {_day(min(use.last, self.now))}"
            ruling.findings.append(Reason("used", reason))

    def _is_fold_due(self, file: FileHeader) -> bool:
        is_recent = file.last_access and file.last_access > self.now - FOLD_DAYS * DAY
        return not is_recent and bool(self._unfolded(file))

    def _unfolded(self, file: FileHeader) -> dict[str, object]:
        fields: dict[str, object] = {}
        if use := self.uses.get(file.id):
            day = min(use.last, self.now) // DAY * DAY
            if file.last_access is None or day > file.last_access:
                fields["last_access"] = from_seconds(day).date()
            if use.times > file.access_count:
                fields["access_count"] = use.times
        return fields

    def _edits_matter_since(self, file: FileHeader) -> float:
        """Gives the time before which no edit could change a ruling, so none need be read."""
        written, since = self._written(file), math.inf
        floor = self.settings.retention_floor
        known = self._retention(file, _latest(written, self._used(file)))
        if file.status == Status.DECAYED or known < floor:
            days = self._half_life(file)
            since = self.now + days * DAY * math.log2(floor) if days and floor else -math.inf
        limit = self.now - self.settings.stale_days * DAY
        if can_go_stale(file) and (written is None or written <= limit):
            since = min(since, limit)
        return min(since, file.stale_since or math.inf)

    def _written(self, file: FileHeader) -> float | None:
        return _latest(file.updated, file.created) or self.past.added.get(file.path)

    def _used(self, file: FileHeader) -> float | None:
        use = self.uses.get(file.id)
        return _latest(file.last_access, min(use.last, self.now) if use else None)

    def _half_life(self, file: FileHeader) -> float | None:
        return half_life(file.type, file.importance, file.pinned, self.settings.half_lives)

    def _retention(self, file: FileHeader, last_use: float | None) -> float:
        return retention(self._half_life(file), last_use, self.now)


def can_go_stale(file: FileHeader) -> bool:
    """Only a topic can go stale, and no entity, whose title is the name that links use."""
    return bool(file.topic_key) and file.type != "entity"


def _latest(*times: float | None) -> float | None:
    return max((time for time in times if time is not None), default=None)


def _day(seconds: float) -> str:
    return format_day(from_seconds(seconds))
