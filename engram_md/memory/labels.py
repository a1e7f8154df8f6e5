"""Tells what a heading, or the label of a line such as `Date: …`, stands for.

The translations are those of the widely used templates for decision records.
"""

import re
from enum import Enum, auto


class Label(Enum):
    TITLE = auto()
    STATUS = auto()
    DATE = auto()
    UPDATED = auto()
    SUPERSEDES = auto()
    SUPERSEDED_BY = auto()
    METADATA = auto()
    """This heads a section of lines such as `Status: …`."""
    DETAIL = auto()
    """This is anything else about the document and not its subject, such as its authors."""
    CONTENTS = auto()
    CONTEXT = auto()
    DECISION = auto()
    OUTCOME = auto()
    """This is mADR's name for the decision, which no other kind of document uses."""
    SECTION = auto()
    """This is any other heading that many documents share, and so names none of them."""


Field = tuple[Label | None, str]
"""This is what the key of a `Key: value` line stands for, and its value."""
_NAMES = {
    Label.TITLE: "title, feature name",
    Label.STATUS: """status, state, current status, decision status, adr status, rfc status,
        statut, état, estado, estatus, situação, stato, durum, статус, состояние, стан,
        ステータス, 状態, 状态, 狀態, 상태, trạng thái""",
    Label.DATE: """date, created, created on, created at, date created, creation date, decided,
        decided on, decision date, date decided, date of decision, datum, erstellt, fecha, data,
        tarih, дата, дата решения, 日付, 日時, 作成日, 決定日, 日期, 创建日期, 决策日期, 날짜, 일자,
        작성일, 결정일, ngày, start date""",
    Label.UPDATED: """updated, updated on, updated at, last updated, last update, modified,
        last modified, date modified, aktualisiert, mis à jour, mise à jour, actualizado,
        atualizado, aggiornato, обновлено, 更新日, 最終更新, 最終更新日, 更新日期, 수정일""",
    Label.SUPERSEDES: "supersedes, supercedes, replaces, obsoletes",
    Label.SUPERSEDED_BY: "superseded by, superceded by, replaced by, obsoleted by",
    Label.METADATA: "metadata, meta, metadaten, métadonnées, metadatos, metadados, メタデータ",
    Label.DETAIL: """author, authors, owner, owners, deciders, decider, decision makers, consulted,
        informed, reviewers, approvers, attendees, participants, tags, version, technical story,
        ticket, related, changelog, autor, autoren, entscheider, auteur, auteurs, décideurs,
        autores, decisores, автор, авторы, 作成者, 決定者, 作者, 决策者, 작성자, 결정자""",
    Label.CONTENTS: """contents, table of contents, toc, inhalt, inhaltsverzeichnis, sommaire,
        table des matières, índice, indice, sumário, содержание, оглавление, 目次, 目录, 目錄,
        목차""",
    Label.CONTEXT: """context, context and problem statement, background, kontext,
        kontext und problemstellung, hintergrund, contexte, contexte et problématique,
        contexte et énoncé du problème, contexto, contexto y planteamiento del problema,
        contexto e declaração do problema, contesto, kontekst, bağlam, контекст,
        контекст и постановка проблемы, コンテキスト, コンテクスト, 背景, 文脈, 背景と課題, 上下文,
        上下文和问题陈述, 背景与问题, 맥락, 배경, 컨텍스트, bối cảnh""",
    Label.DECISION: """decision, entscheidung, décision, decisión, decisão, decisione, besluit,
        beslissing, beslut, decyzja, karar, решение, рішення, 決定, 決定事項, 決定内容, 意思決定,
        决策, 决定, 決策, 결정, 결정 사항, 의사결정, quyết định""",
    Label.OUTCOME: """decision outcome, entscheidungsergebnis, ergebnis der entscheidung,
        résultat de la décision, resultado de la decisión, resultado da decisão, результат решения,
        決定結果, 决策结果, 決策結果, 결정 결과""",
    Label.SECTION: """summary, abstract, overview, introduction, description, details, notes,
        goal, goals, purpose, problem, motivation, content, tl;dr, consequences,
        implementation details, 概要, 概述, 개요""",
}
_LABELS = {" ".join(name.split()): of for of, names in _NAMES.items() for name in names.split(",")}
_LONGEST = 80
_LABELLED = r"([^:：\n]{1,40}?)[*_ ]{0,4}[:：]{1,2}(?!//)(?:\*\*|__|[*_](?= ))?(.*)"


def label_of(name: str) -> Label | None:
    """Knows a label despite numbering, emphasis or emoji, and one in two languages by either."""
    if len(name) > _LONGEST:
        return None
    parts = re.split(r"[/(（]", re.sub(r"[-_\s]+", " ", name.casefold()))
    bare = [re.sub(r"^[\W\d]+|\W+$", "", part) for part in parts]
    return next((_LABELS[part] for part in bare if part in _LABELS), None)


def is_unfilled(value: str) -> bool:
    """Recognises what a template's field holds when there is nothing to put in it."""
    return value.lower().strip("-—–.*_`() ") in ("", "none", "n/a", "na", "not applicable", "tbd")


def fields_in(text: str) -> list[Field]:
    """Gives the label and value of each `Key: value` line."""
    return list(filter(None, map(labelled, text.split("\n"))))


def labelled(line: str) -> Field | None:
    """Splits a line such as `**Date:** 2026-03-02` into what its label stands for and its value."""
    found = re.match(_LABELLED, line)
    return (label_of(found[1]), found[2].strip()) if found else None
