"""Ranking names by how well they fit part of a name, or a mistyped one."""

import itertools
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum

from rapidfuzz import process
from rapidfuzz.distance import OSA

from advnoise.labels.words import bare, plurals

LEAST_LIKENESS, CLOSE = 0.66, 0.75
"""One slip in three letters, and in four. Two swapped letters are one slip."""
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
    def __init__(self, text: str, shown: bool) -> None:
        self.shown = shown
        self.words = bare(text)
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


class Ranking[Meaning]:
    """Among equal fits, a name that lists show beats a synonym, and a short one a long one."""

    def __init__(
        self, shown: Sequence[tuple[str, Meaning]], synonyms: Sequence[tuple[str, Meaning]]
    ) -> None:
        self._names = [(Name(text, True), meaning) for text, meaning in shown]
        self._names += [(Name(text, False), meaning) for text, meaning in synonyms]
        self._names.sort(key=lambda entry: (not entry[0].shown, len(entry[0].letters)))
        # Whole names and single words, each with its plurals.
        self._singular: dict[str, str] = {}
        for name, _ in self._names:
            for words in [name.words, *([word] for word in name.words)]:
                for form in plurals(words[-1:]):
                    self._singular.setdefault("".join(words[:-1]) + form, "".join(words))
        self._spellings = sorted(set(self._singular.values()))

    def containing(self, text: str) -> list[Meaning]:
        """Those with these letters in a name. One that has several such names recurs."""
        return [meaning for _, _, meaning in self._fits(text)]

    def near(self, text: str) -> list[Meaning]:
        """Those that the text misspells, and then those that share most words with it."""
        words = bare(text)[:MOST_WORDS]
        found = [m for like in self._like("".join(words)) for m in self._evident(like, Fit.WORDS)]
        if len(words) > 1:
            each = [self._evident(word, Fit.WORDS) for word in reversed(words) if len(word) > 2]
            in_turn = itertools.chain.from_iterable(itertools.zip_longest(*each))
            found += [meaning for meaning, _ in Counter(filter(None, in_turn)).most_common()]
        return list(dict.fromkeys(found))

    def corrected(self, text: str) -> list[Meaning]:
        """Those whose whole name the text is, but for a typo."""
        letters = "".join(bare(text))
        names = (like for like in self._like(letters) if _is_typo(letters, like))
        return list(dict.fromkeys(m for name in names for m in self._evident(name, Fit.NAME)))

    def suggestions(self, text: str) -> list[Meaning]:
        """For a text that names nothing. Letters inside a word are too poor a reason."""
        return self._evident(text, Fit.WORD_START) or self.near(text)

    def _evident(self, text: str, worst: Fit) -> list[Meaning]:
        """Part of a synonym does not count: nobody sees why "puppy" would give an axolotl."""
        fits = self._fits(text)
        found = (m for fit, name, m in fits if fit <= (worst if name.shown else Fit.NAME))
        return list(dict.fromkeys(found))

    def _like(self, letters: str) -> list[str]:
        found = process.extract(
            letters, self._spellings, scorer=OSA.normalized_similarity, score_cutoff=LEAST_LIKENESS
        )
        return [like for like, share, _ in found if share >= CLOSE or _is_typo(letters, like)]

    def _fits(self, text: str) -> list[tuple[Fit, Name, Meaning]]:
        """The best first. A plural also finds its singular, as whole words."""
        typed = "".join(bare(text))
        fits = [
            (fit, name, meaning)
            for letters, worst in ((typed, Fit.INSIDE), (self._singular.get(typed), Fit.WORDS))
            for name, meaning in self._names
            if letters and letters in name.letters and (fit := name.fit(letters)) <= worst
        ]
        return sorted(fits, key=lambda entry: entry[0])


def _is_typo(typed: str, name: str) -> bool:
    """The shorter a word, the likelier that a change gives another word: "man" is no "van"."""
    slips, same_start = OSA.distance(typed, name), typed[:1] == name[:1]
    if slips == 1 and sorted(typed) == sorted(name):
        return True
    if len(typed) < 7:
        return same_start and slips == 1 and len(typed) == 6 != len(name)
    return same_start and slips <= 1 + (len(name) >= 8)
