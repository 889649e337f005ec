"""Ranking names by how well they fit part of a name, or a mistyped one."""

import difflib
import itertools
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Generic

from advnoise.models.words import Meaning, bare, plurals, split

LEAST_LIKENESS = 0.8  # difflib's ratio: one wrong letter in five
MOST_WORDS = 8


class Fit(IntEnum):
    """The best first. The examples are for "lion"."""

    NAME = 0
    LAST_WORDS = 1  # "sea lion": an English name ends in the kind of thing that it is
    WORDS = 2  # "lion monkey"
    START = 3  # "lionfish"
    WORD_START = 4  # "red lionfish"
    INSIDE = 5  # "pavilion"


class Name:
    def __init__(self, text: str) -> None:
        self.words = split(text)
        self.letters = "".join(self.words)
        self.breaks = [0, *itertools.accumulate(map(len, self.words))]

    def fit(self, letters: str) -> Fit:
        """For letters that occur in this name."""
        starts = [n for n in self.breaks if self.letters.startswith(letters, n)]
        ends = [n + len(letters) for n in starts]
        if len(self.letters) in ends:
            return Fit.NAME if letters == self.letters else Fit.LAST_WORDS
        if any(end in self.breaks for end in ends):
            return Fit.WORDS
        if starts:
            return Fit.START if starts[0] == 0 else Fit.WORD_START
        return Fit.INSIDE


class Ranking(Generic[Meaning]):
    """Among equal fits, a name from an earlier list comes first, and then a shorter one."""

    def __init__(self, *lists: Sequence[tuple[str, Meaning]]) -> None:
        self._names = [
            (Name(text), meaning)
            for entries in lists
            for text, meaning in sorted(entries, key=lambda entry: len(entry[0]))
        ]
        # Whole names and single words, each with its plurals.
        self._singular: dict[str, str] = {}
        for name, _ in self._names:
            for words in [name.words, *([word] for word in name.words)]:
                for form in plurals(words[-1:]):
                    self._singular.setdefault("".join(words[:-1]) + form, "".join(words))
        self._spellings = sorted(set(self._singular.values()))

    def containing(self, text: str, worst: Fit = Fit.INSIDE) -> list[Meaning]:
        """Those with these letters in a name, or with these words in the singular."""
        letters = "".join(bare(text))
        fits = self._fits(letters, worst) + self._fits("".join(split(text)), worst)
        fits += self._fits(self._singular.get(letters, ""), Fit.WORDS)
        return _in_order(fits)

    def near(self, text: str) -> list[Meaning]:
        """Those that the text misspells, and then those that share words with it."""
        words = bare(text)[:MOST_WORDS]
        found = [m for like in self._like("".join(words)) for m in self.containing(like, Fit.WORDS)]
        if len(words) > 1:
            each = [self.containing(word, Fit.WORDS) for word in reversed(words) if len(word) > 2]
            shared = [meaning for meanings in each for meaning in meanings]
            found += sorted(shared, key=shared.count, reverse=True)
        return list(dict.fromkeys(found))

    def _like(self, letters: str) -> list[str]:
        # difflib marks two swapped letters down too far in a short word.
        swaps = {
            letters[:n] + letters[n + 1] + letters[n] + letters[n + 2 :]
            for n in range(len(letters) - 1)
        }
        alike = difflib.get_close_matches(letters, self._spellings, 5, LEAST_LIKENESS)
        return sorted(swaps.intersection(self._spellings)) + alike

    def _fits(self, letters: str, worst: Fit) -> list[tuple[Fit, Meaning]]:
        holding = [(name, m) for name, m in self._names if letters and letters in name.letters]
        return [(fit, m) for name, m in holding if (fit := name.fit(letters)) <= worst]


def _in_order(fits: Iterable[tuple[Fit, Meaning]]) -> list[Meaning]:
    return list(dict.fromkeys(meaning for _, meaning in sorted(fits, key=lambda pair: pair[0])))
