"""English as people type it: case, separators, articles and plurals."""

import functools
import re
import unicodedata
from collections.abc import Iterable
from importlib import resources

ARTICLES = ("a", "an", "the")


def read_table(name: str) -> list[list[str]]:
    text = resources.files("advnoise.labels").joinpath(name).read_text("utf-8")
    return [line.split("\t") for line in text.splitlines()]


def split(text: str) -> list[str]:
    """The words, without case, accents or quotes."""
    text = unicodedata.normalize("NFKD", text).casefold()
    text = re.sub("[\u0300-\u036f\u200b\ufeff'\"\u2018\u2019\u201c\u201d]", "", text)
    return re.findall(r"[^\s_,\u2010-\u2014-]+", text)


def plain(text: str) -> str:
    return "".join(split(text))


def bare(text: str) -> list[str]:
    """The words, also without brackets or a leading article."""
    words = split(re.sub(r"[()]", " ", text))
    return words[1:] if len(words) > 1 and words[0] in ARTICLES else words


@functools.cache
def _irregular() -> dict[str, list[str]]:
    return {word: forms.split(", ") for word, forms in read_table("plurals.tsv")}


def _plurals_of_word(word: str) -> list[str]:
    forms = [word + "s"] if not word.endswith("s") else []
    if word.endswith(("s", "x", "z", "ch", "sh", "o")):
        forms.append(word + "es")
    for ending, plural in ("y", "ies"), ("man", "men"), ("fe", "ves"):
        if word.endswith(ending):
            forms.append(word.removesuffix(ending) + plural)
    return forms + _irregular().get(word, [])


def plurals(words: list[str]) -> list[str]:
    """Plain spellings with one word in the plural: any, as in "wolves" or "birds of prey"."""
    return [
        "".join([*words[:n], form, *words[n + 1 :]])
        for n, word in enumerate(words)
        for form in _plurals_of_word(word)
    ]


class NameIndex[Meaning]:
    """Names and what they stand for. Each way to look one up gives all its meanings."""

    def __init__(self, entries: Iterable[tuple[str, Meaning]]) -> None:
        self.entries = list(entries)

    def exact(self, text: str) -> list[Meaning]:
        return list(self._plain.get(plain(text), ()))

    def without_article(self, text: str) -> list[Meaning]:
        return list(self._bare.get("".join(bare(text)), ()))

    def singular_or_plural(self, text: str) -> list[Meaning]:
        """The text is a name's plural, or a name is the text's."""
        words = bare(text)
        singular = self._plural.get("".join(words), {})
        plural = {meaning: None for form in plurals(words) for meaning in self._bare.get(form, ())}
        return list(singular or plural)

    @functools.cached_property
    def _plain(self) -> dict[str, dict[Meaning, None]]:
        return _index((plain(name), meaning) for name, meaning in self.entries)

    @functools.cached_property
    def _bare(self) -> dict[str, dict[Meaning, None]]:
        return _index(("".join(bare(name)), meaning) for name, meaning in self.entries)

    @functools.cached_property
    def _plural(self) -> dict[str, dict[Meaning, None]]:
        return _index((form, m) for name, m in self.entries for form in plurals(bare(name)))


def _index[Meaning](pairs: Iterable[tuple[str, Meaning]]) -> dict[str, dict[Meaning, None]]:
    """Each key's meanings, in order and without repeats."""
    index: dict[str, dict[Meaning, None]] = {}
    for key, meaning in pairs:
        index.setdefault(key, {})[meaning] = None
    return index
