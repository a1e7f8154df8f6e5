"""Finds the names of secrets in other languages, and says what each would be in English."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

# Stems, which may take an ending. A `_` stands for a space, a hyphen or nothing, and accents may
# be left out. A word that also means any key or code, as `clave` does, is only a `secret`.
_LATIN = {
    "password": """
        passwort kennwort wachtwoord lösenord passord adgangskode kodeord salasana mot_de_passe
        mots_de_passe contraseña contrasenya senha palavra_passe parolă hasło hasła heslo geslo
        lozinka jelszó jelszava şifre slaptažodis kata_sandi kata_laluan mật_khẩu passwört
        clave_de_acceso zugangsdaten parool lykilorð nenosiri kode_sandi
        """,
    "secret": "geheimnis secreto segredo segreto sekret clave mdp",
    "token": "jeton",
    "key": "schlüssel sleutel nyckel clé clef chave chiave llave klucz klíč anahtar kunci",
}
_OTHER = {
    "password": """
        парол лозинка κωδικός_πρόσβασης סיסמ كلمة_المرور كلمة_مرور كلمة_السر رمز_عبور گذرواژه پسورد
        पासवर्ड পাসওয়ার্ড கடவுச்சொல் პაროლ รหัสผ่าน 密码 密碼 口令 パスワード ﾊﾟｽﾜｰﾄﾞ パスフレーズ
        暗証番号 비밀_번호 패스워드 암호 비번
        """,
    "secret": "секрет κωδικός 密钥 密鑰 秘钥 金鑰 シークレット 시크릿",
    "token": "токен טוקן توكن توکن टोकन โทเค็น 令牌 權杖 トークン 토큰",
    "key": "ключ κλειδί מפתח مفتاح کلید कुंजी คีย์ キー 鍵 키",
}
# Words beside a key that say whether it is a secret.
_CLOSED = (
    r"api|se[ck]r[eè]t|priv|acc?[eè]s|li[cz]en|geheim|zugang|zugriff|секрет|доступ|秘密|アクセス"
    r"|비밀|액세스"
)
_OPEN = (
    r"p[uú]b+li|ffentl|prim[aáä]i?r|hash|datei|fichier|archivo|arquivo|публичн|открыт|первичн"
    r"|х[еэ]ш|公开|公開|공개"
)

SPACED = (
    r"\u00c0-\u024f\u0300-\u036f\u0386-\u052f\u0531-\u0586\u05b0-\u05ea\u0620-\u0669\u066e-\u06d3"
    r"\u06f0-\u06f9\u0900-\u0963\u0966-\u0dff\u10a0-\u10ff\u1e00-\u1fff"
)
"""These ranges have the letters beyond ASCII of scripts that put a space after a word."""
UNSPACED = r"\u0e01-\u0e4e\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3"
"""These ranges have Thai, Japanese, Chinese and Korean, where text goes on right after a value."""

_PREPOSITIONS = (
    "de|del|des|der|du|do|da|di|della|para|pour|per|für|von|vom|zum|zur|voor|van|för|til|till|dla"
    "|pro|untuk|của|от|для|к|до|του|για|של"
)
_COPULAS = "ist|lautet|war|es|est|era|é|è|är|jest|este|adalah|là|είναι|это|هي|هو|הוא|היא|है"
_FIRST_WORDS = frozenset(f"{_PREPOSITIONS}|{_COPULAS}".split("|"))
_WORD = r"[^\s:：=,;!?，。]{1,40}+(?<!\.)"
_BLANK = r"[ \t\u00a0\u202f\u3000]{0,3}+"


def _joint(whose: str, copulas: str) -> str:
    return rf"""
      (?![ ]?[:=]) [`*"'」»”]{{0,2}} (?:[ ]?[(（][^()（）\n]{{1,20}}[)）])?
      (?: {_BLANK} (?:已|被|就|都|也|默认|預設|统一|修?改|更改|设置?|設定|重置|现在){{0,3}}
          (?:是|为|為|成|は|を|が|은|는|이|가|을|를|คือ|เป็น) [、:：]?
        | (?:[ ](?:{_PREPOSITIONS})(?:[ ]{_WORD}){{1,6}}? | {whose})??
          (?: {_BLANK}[:：=＝](?:\*\*)? | [ ][—–][ ]
            | [ ](?:{copulas})(?:[ ](?:jetzt|nun|ahora|agora|maintenant))?[ ]?:?(?<=[ :]) )
      ) {_BLANK}
    """


AFTER_ENGLISH_NAME = _joint(rf"(?:[ ](?=[^\x00-\u036f\u2000-\u2fff]){_WORD}){{1,2}}?", _COPULAS)
"""This verbose pattern leads from `token` or `password` to its value in another language."""
AFTER_OTHER_NAME = _joint(
    rf"[ ]{_WORD}(?:[ ](?:(?=[^\x00-\x7f]){_WORD}|API))??|[ ]d['’]{_WORD}",
    f"{_COPULAS}|is|er|on|je|to|e",
)
"""This one leads from a word of the tables to its value, where `on` and `to` are not English."""

_SHORTEST_INFLECTED = 5  # `clé` is also the start of `clean`.
_SHORTEST_IN_COMPOUND = 7  # `senha` is also the end of `desenha`, and `clave` of `enclave`.
_LONGEST_ENDING = 3
_LONGEST_PART = 40
# The bytes of UTF-8 that start no letter after Latin: 0xE2 starts only signs.
_NO_OTHER_SCRIPT = bytes([*range(0xCE), 0xE2])
_JOINED_WORDS = "הוلبو"  # Hebrew and Arabic write `the`, `and` and `for` with the next word.


class Name(NamedTuple):
    """A name is a word of the tables, with the rest of its compound or identifier."""

    english: str
    start: int
    end: int
    before: str
    after: str


def find_names(text: str) -> Iterator[Name]:
    lowered = text.replace("İ", "I").lower()  # No other letter changes its length.
    stems = list(_pattern(is_latin=True).finditer(lowered))
    if not text.isascii() and _has_other_script(text):
        stems += _pattern(is_latin=False).finditer(lowered)
    for stem in stems:
        if name := _name(text, *stem.span(), _english()[_plain(stem[0])]):
            yield name


def may_go_on_in_other_language(rest: str) -> bool:
    """Looks at what follows an English name, to spare English text `AFTER_ENGLISH_NAME`."""
    words = rest.lstrip("`*\"'").split(maxsplit=1)
    return not rest[:4].isascii() or (bool(words) and words[0].rstrip(":") in _FIRST_WORDS)


def says_secret(words: str) -> bool:
    return bool(re.search(_CLOSED, words.lower()))


def says_no_secret(words: str) -> bool:
    return bool(re.search(_OPEN, words.lower()))


def _has_other_script(text: str) -> bool:
    """Most text that is not ASCII has only accents, dashes, quotes and arrows."""
    data = text.encode(errors="ignore")
    return bool(data.translate(None, _NO_OTHER_SCRIPT))


def _name(text: str, start: int, end: int, english: str) -> Name | None:
    letters, part = _parts()
    is_spaced = bool(letters.fullmatch(text, start, start + 1))
    ahead = text[max(start - _LONGEST_PART, 0) : start]
    before = _run(part, ahead[::-1])[::-1]  # Patterns cannot run backwards.
    rest = text[end : end + _LONGEST_PART]
    if not is_spaced:
        after = _run(part, rest) if rest.startswith("_") else ""
        return Name(english, start - len(before), end + len(after), before, after)
    is_camel = text[start].isupper() and before[-1:].islower()
    is_inside = before.rstrip(_JOINED_WORDS)[-1:].isalpha() and not is_camel
    if is_inside and end - start < _SHORTEST_IN_COMPOUND:
        return None
    ending = _run(letters, rest)
    if not text[start:end].isupper():
        ending = ending[: next((n for n, c in enumerate(ending) if c.isupper()), None)]
    if len(ending) > _LONGEST_ENDING:
        return None
    after = _run(part, rest[len(ending) :]).partition(".")[0]
    return Name(english, start - len(before), end + len(ending) + len(after), before, after)


def _run(pattern: re.Pattern[str], text: str) -> str:
    return found[0] if (found := pattern.match(text)) else ""


@cache
def _parts() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Returns the patterns for the letters of a word, and for a part of an identifier."""
    return re.compile(f"[A-Za-z{SPACED}]+"), re.compile(rf"[\w{SPACED}.-]+", re.ASCII)


@cache
def _english() -> dict[str, str]:
    rows = [*_LATIN.items(), *_OTHER.items()]
    return {_plain(stem): english for english, stems in rows for stem in stems.split()}


def _plain(stem: str) -> str:
    return re.sub(r"[ _-]", "", _without_accents(stem))


def _without_accents(stem: str) -> str:
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", stem)).replace("ł", "l")


@cache
def _pattern(is_latin: bool) -> re.Pattern[str]:
    """Groups the stems by their first letter, which halves the time of a search."""
    spellings = set()
    for stem in " ".join((_LATIN if is_latin else _OTHER).values()).split():
        end = "(?=s?(?![a-z]))" if is_latin and len(stem) < _SHORTEST_INFLECTED else ""
        for spelling in (stem, unicodedata.normalize("NFD", stem), _without_accents(stem)):
            spellings.add(spelling.replace("_", "[ _-]?") + end)
    longest_first = sorted(spellings, reverse=True)
    groups = groupby(longest_first, key=lambda spelling: spelling[0])
    return re.compile("|".join(f"{k}(?:{'|'.join(s[1:] for s in own)})" for k, own in groups))
