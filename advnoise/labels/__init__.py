"""Class names, and finding the class or group that a person means."""

import functools
import operator
import re
from collections.abc import Iterator, Sequence

from advnoise.errors import InputError, UnknownClass
from advnoise.labels.classes import ANY_OTHER, NO_ANSWER, NO_CLASS, Aim, Classes, Prediction, Target
from advnoise.labels.ranking import Ranking
from advnoise.labels.words import NameIndex, plain, read_table

__all__ = ["ANY_OTHER", "Aim", "Classes", "Labels", "Prediction", "Target", "imagenet"]

LONGEST_TEXT = 200
FEW_CLASSES = 20
"""With at most this many classes, the error for an unknown name lists them all."""


class Labels:
    """A model's classes. Names can collide, so a class is known by its index."""

    def __init__(self, names: Sequence[str], aliases: Sequence[Sequence[str]] = ()) -> None:
        self.names = list(names)
        self.aliases = [list(group) for group in aliases] or [[] for _ in self.names]
        each = [self.one(index) for index in range(len(self.names))]
        self._names = NameIndex(zip(self.names, each, strict=True))
        self._synonyms = NameIndex((a, one) for one in each for a in self.aliases[one.indices[0]])
        self._own_labels = not any(self.aliases)
        self._numbers = [_number(name) for name in self.names]
        self._are_numbers = None not in self._numbers
        """If all names are numbers, a typed number means a name and never an index."""

    @classmethod
    def from_wordnet(cls, rows: Sequence[Sequence[str]]) -> "Labels":
        """From (id, comma-separated synonyms) rows."""
        synonyms = [lemmas.split(", ") for _, lemmas in rows]
        aliases = [[*words[1:], *row] for words, row in zip(synonyms, rows, strict=True)]
        return cls([words[0] for words in synonyms], aliases)

    @classmethod
    def numbered(cls, count: int) -> "Labels":
        """For a model whose classes have no names."""
        return cls([f"class {n}" for n in range(count)])

    @property
    def are_named(self) -> bool:
        return self.names != Labels.numbered(len(self)).names

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> str:
        return NO_ANSWER if index == NO_CLASS else self.names[index]

    def one(self, index: int) -> Classes:
        return Classes(self.names[index], (index,))

    def prediction(self, index: int, probability: float) -> Prediction:
        name, shared = self.names[index], len(self._names.exact(self.names[index])) > 1
        return Prediction(
            index, name, probability, self.describe(self.one(index)) if shared else name
        )

    def aim(self, target: Target, true_label: Target = None) -> Aim:
        aim = Aim(self.resolve(target), self.resolve(true_label))
        if aim.target and aim.true_label:
            raise InputError("A true label is for a run without a target. Give only one of them.")
        return aim

    def resolve(self, target: Target) -> Classes | None:
        """The classes that `target` stands for, or None for any other class."""
        if target is None:
            return None
        if not isinstance(target, str):
            if isinstance(target, bool) or not hasattr(target, "__index__"):
                raise InputError(f"The target must be a class name or index, not {target!r}.")
            return self._numbered(operator.index(target))
        if found := self.find(target):
            return found
        if meanings := self._meanings(target):
            if len(meanings) == 1:
                raise InputError(f'Every class is in the group "{meanings[0].name}". Name fewer.')
            raise InputError(f'"{target[:80]}" could mean {self._list(meanings)}. Say which.')
        if (number := _number(target)) is not None and not self._are_numbers:
            return self._numbered(number)
        if not plain(target):
            raise InputError(f'The target is blank. Name a class, or say "{ANY_OTHER}".')
        return None if plain(target) == plain(ANY_OTHER) else self.unknown(target)

    def find(self, text: str) -> Classes | None:
        """The class or group that the text names. None unless there is exactly one."""
        meanings = self._meanings(text)
        return meanings[0] if len(meanings) == 1 and self._can_be_goal(meanings[0]) else None

    def unknown(self, text: str) -> Classes:
        """What `resolve` does with words that name nothing."""
        nearest = self._ranking.suggestions(text[:LONGEST_TEXT])
        advice = f" Nearest: {self._list(nearest[:5])}." if nearest else ""
        if not nearest and len(self) <= FEW_CLASSES:
            advice = f" The classes are {self._list(self.search(''))}."
        raise UnknownClass(f'No class is called "{text[:80]}".{advice}')

    def meant(self, text: str) -> Classes | None:
        """What the text names, even with a typo. None if it may as well mean something else."""
        if self._meanings(text) or _number(text) is not None:
            return self.find(text)
        corrected = self._ranking.corrected(text[:LONGEST_TEXT])
        return corrected[0] if len(corrected) == 1 else None

    def search(self, text: str, near_misses: bool = True) -> list[Classes]:
        """Classes and groups, the best match first. Without text, every class in order."""
        if not plain(text):
            return [self.one(index) for index in range(len(self))]
        found = self._meanings(text)
        if _number(text) is None:
            guesses = self._ranking.near(text[:LONGEST_TEXT]) if near_misses and not found else []
            found += filter(None, [self.meant(text)] if guesses else [])
            found += self._ranking.containing(text[:LONGEST_TEXT]) + guesses
        return list(filter(self._can_be_goal, dict.fromkeys(found)))

    def describe(self, classes: Classes) -> str:
        """A short text that `resolve` maps back: "zebra", "crane (bird)", "dog (118 classes)"."""
        if classes.index is None:
            return _with_size(classes)
        fitting = (text for text in self._descriptions(classes) if self.find(text) == classes)
        return next(fitting, str(classes.index))

    def spelling(self, classes: Classes) -> str:
        """The shortest text that `resolve` maps back to these classes."""
        return classes.name if self.find(classes.name) == classes else self.describe(classes)

    def number_for(self, index: int) -> str:
        """The class as a number in a text: its name if that is one, or else its index."""
        return str(index) if self._numbers[index] is None else self.names[index]

    def synonyms(self, index: int) -> list[str]:
        """The class's other names in WordNet."""
        lists = (a for a in self.aliases[index] if a.startswith(f"{self.names[index]}, "))
        return next(lists, "").split(", ")[1:]

    def _meanings(self, text: str) -> list[Classes]:
        """All that the text can mean, by the strictest lookup that finds anything.

        Within a lookup, a name beats a synonym, and a synonym beats a group.
        """
        if self._own_labels and self.names.count(text) == 1:  # "a" is not "A", nor "5" class 5
            return [self.one(self.names.index(text))]
        if (number := _number(text)) is not None:
            named = [self.one(index) for index, n in enumerate(self._numbers) if n == number]
            return named if named or self._are_numbers else self._at(number)
        for read in NameIndex.exact, NameIndex.without_article, NameIndex.singular_or_plural:
            for index in self._indexes():
                if found := read(index, text[:LONGEST_TEXT]):
                    return found
        name, _, rest = text.rpartition("(")
        numbered = self._at(int(rest[:-1])) if re.fullmatch(r"\d{1,18}\)", rest) else []
        return [one for one in numbered if plain(one.name) == plain(name)]

    def _at(self, index: int) -> list[Classes]:
        return [self.one(index)] if 0 <= index < len(self) else []

    def _indexes(self) -> Iterator[NameIndex[Classes]]:
        """The name indexes, lazily: most lookups end before the groups have to be built."""
        yield self._names
        yield self._synonyms
        yield self._groups
        yield self._qualified

    @functools.cached_property
    def _groups(self) -> NameIndex[Classes]:
        """WordNet's groups, the narrowest first. A group of one class is a synonym for it."""
        ours: dict[int, list[int]] = {}
        for index in range(len(self)):
            place = imagenet()._index_of(self, index)
            if place is None:  # an unknown class could be in any group, so offer none
                return NameIndex([])
            ours.setdefault(place, []).append(index)
        entries = []
        for lemmas, members in read_table("groups.tsv"):
            words = lemmas.split(", ")
            if indices := sorted(n for place in members.split() for n in ours.get(int(place), ())):
                group = Classes(words[0], (*indices,)) if indices[1:] else self.one(indices[0])
                entries += [(word, group) for word in words]
        return NameIndex(entries)

    @functools.cached_property
    def _qualified(self) -> NameIndex[Classes]:
        """Groups with their sizes, and shared names with each group that they are in."""
        groups = self._groups.entries
        entries = [(_with_size(group), group) for _, group in groups if group.index is None]
        for name, one in self._names.entries if groups else ():
            if len(self._names.exact(name)) > 1:
                entries += [(f"{name} {kind}", one) for kind in self._kinds(one)]
        return NameIndex(entries)

    @functools.cached_property
    def _ranking(self) -> Ranking[Classes]:
        groups = [entry for entry in self._groups.entries if self._can_be_goal(entry[1])]
        shown = [(self.describe(one), one) for _, one in self._names.entries]
        shown += [(word, group) for word, group in groups if word == group.name]
        synonyms = [entry for entry in self._synonyms.entries if ", " not in entry[0]]
        return Ranking(shown, synonyms + groups)

    def _index_of(self, labels: "Labels", index: int) -> int | None:
        """The index here of a class in another list, by its WordNet id or its name."""
        if labels is self:
            return index
        ids = [alias for alias in labels.aliases[index] if re.fullmatch(r"n\d{8}", alias)]
        text = ids[0] if ids else labels[index]
        found = self._names.exact(text) + self._synonyms.exact(text)
        # The lists have the same order, which tells apart classes that share a name.
        if len(labels) == len(self) and self.one(index) in found:
            return index
        found = self._names.exact(text) or found or self._qualified.without_article(text)
        return found[0].index if len(found) == 1 else None

    def _kinds(self, one: Classes) -> Iterator[str]:
        """What the class is a kind of, from the narrowest: "bird", "wading bird", "animal"."""
        for word, group in self._groups.entries:
            if one.indices[0] in group.indices:
                yield from (word.split()[-1], word)

    def _descriptions(self, one: Classes) -> Iterator[str]:
        yield one.name
        yield from (f"{one.name} ({kind})" for kind in self._kinds(one))
        yield f"{one.name} ({one.index})"

    def _can_be_goal(self, classes: Classes) -> bool:
        return classes.index is not None or len(classes.indices) < len(self)

    def _numbered(self, index: int) -> Classes:
        if not 0 <= index < len(self):
            raise InputError(f"There is no class {index}: they run from 0 to {len(self) - 1}.")
        return self.one(index)

    def _list(self, found: Sequence[Classes]) -> str:
        return "; ".join(
            f'"{self.describe(classes)}"' + ("" if classes.index is None else f" ({classes.index})")
            for classes in found
        )


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\s*-?\d{1,18}\s*", text) else None


def _with_size(group: Classes) -> str:
    return f"{group.name} ({len(group.indices)} classes)"


@functools.cache
def imagenet() -> Labels:
    """The 1000 classes of ILSVRC 2012, with their WordNet ids and synonyms."""
    return Labels.from_wordnet(read_table("imagenet.tsv"))
