"""Class names, and finding the class that a person means."""

import difflib
import functools
import operator
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

from advnoise.errors import InputError

ANY_OTHER = "any other class"
Target = str | int | None


@dataclass(frozen=True)
class Prediction:
    index: int
    label: str
    probability: float


@dataclass(frozen=True)
class Classes:
    """One class, or a group of them such as "dog"."""

    name: str
    indices: tuple[int, ...]

    @property
    def index(self) -> int | None:
        """None for a group."""
        return self.indices[0] if len(self.indices) == 1 else None


@dataclass(frozen=True)
class Aim:
    """The classes to reach or, without a target, to leave. Neither: leave what the model says."""

    target: Classes | None = None
    true_label: Classes | None = None


def _plain(text: str) -> str:
    """The text without case, accents, quotes or separators."""
    text = unicodedata.normalize("NFKD", text).casefold()
    text = re.sub("[\u0300-\u036f\u200b\ufeff'\"\u2018\u2019\u201c\u201d]", "", text)
    return re.sub(r"[\s_,\u2010-\u2014-]+", "", text)


class Labels:
    """A model's classes. Names can collide, so a class is known by its index."""

    def __init__(self, names: Sequence[str], aliases: Sequence[Sequence[str]] = ()) -> None:
        self.names = list(names)
        self.aliases = [list(group) for group in aliases] or [[] for _ in self.names]
        self._by_name: dict[str, list[int]] = {}
        self._by_alias: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            self._by_name.setdefault(_plain(name), []).append(index)
            for alias in {_plain(alias) for alias in self.aliases[index]}:
                self._by_alias.setdefault(alias, []).append(index)

    @classmethod
    def from_wordnet(cls, rows: Sequence[Sequence[str]]) -> "Labels":
        """From (id, comma-separated synonyms) rows."""
        synonyms = [lemmas.split(", ") for _, lemmas in rows]
        aliases = [[*words[1:], *row] for words, row in zip(synonyms, rows, strict=True)]
        return cls([words[0] for words in synonyms], aliases)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> str:
        return self.names[index]

    def describe(self, index: int) -> str:
        """The name with all its synonyms."""
        name = self.names[index]
        return next((a for a in self.aliases[index] if a.startswith(f"{name}, ")), name)

    def spelling(self, classes: Classes) -> str:
        """What to type for these: their name, or the number where the name is shared."""
        unique = self._by_name[_plain(classes.name)] == [classes.index]
        return classes.name if unique else str(classes.index)

    def search(self, word: str) -> list[int]:
        """Every class that has this index, or these letters in one of its names."""
        wanted = _plain(word)
        if wanted.isdecimal():
            return [n for n in range(len(self)) if str(n) == (wanted.lstrip("0") or "0")]
        spellings = [*self._by_name.items(), *self._by_alias.items()]
        return sorted({index for name, found in spellings if wanted in name for index in found})

    def aim(self, target: Target, true_label: Target = None) -> Aim:
        aim = Aim(self.resolve(target), self.resolve(true_label))
        if aim.target and aim.true_label:
            raise InputError("A true label is for a run without a target. Give only one of them.")
        return aim

    def one(self, index: int) -> Classes:
        return Classes(self.names[index], (index,))

    def resolve(self, target: Target) -> Classes | None:
        """The classes that `target` stands for, or None for any other class."""
        index = self._index(target)
        return None if index is None else self.one(index)

    def _index(self, target: Target) -> int | None:
        if target is None:
            return None
        if not isinstance(target, str):
            if isinstance(target, bool) or not hasattr(target, "__index__"):
                raise InputError(f"The target must be a class name or index, not {target!r}.")
            return self._checked(operator.index(target))
        if self.names.count(target) == 1 and not any(self.aliases):  # own labels: "a" is not "A"
            return self.names.index(target)
        if re.fullmatch(r"\s*-?\d{1,18}\s*", target):
            return self._checked(int(target))
        wanted = _plain(target[:200])
        found = self._by_name.get(wanted) or self._by_alias.get(wanted, [])
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f'"{target}" names several classes: {self._list(found)}. Give the number.'
            )
        if wanted == _plain(ANY_OTHER):
            return None
        if not wanted:
            raise InputError(f'The target is blank. Name a class, or say "{ANY_OTHER}".')
        raise InputError(f'No class is called "{target[:80]}". {self._suggest(wanted)}')

    def _checked(self, index: int) -> int:
        if not 0 <= index < len(self):
            raise InputError(f"There is no class {index}: they run from 0 to {len(self) - 1}.")
        return index

    def _list(self, indices: Sequence[int]) -> str:
        return "; ".join(f"{index} ({self.describe(index)})" for index in indices)

    def _suggest(self, wanted: str) -> str:
        spellings = self._by_alias | self._by_name
        nearest = [n for n, name in enumerate(self.names) if wanted in map(_plain, name.split())]
        for name in difflib.get_close_matches(wanted, spellings, n=5):
            nearest += [index for index in spellings[name] if index not in nearest]
        return f"Nearest: {self._list(nearest[:5])}." if nearest else "See `advnoise labels`."


@functools.cache
def imagenet() -> Labels:
    """The 1000 classes of ILSVRC 2012, with their WordNet ids and synonyms."""
    table = resources.files("advnoise.models").joinpath("imagenet.tsv").read_text("utf-8")
    return Labels.from_wordnet([line.split("\t") for line in table.splitlines()])
