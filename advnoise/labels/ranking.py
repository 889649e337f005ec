"""Ranking names by how well they fit part of a name, or a mistyped one."""

import itertools
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum

from rapidfuzz import process
from rapidfuzz.distance import OSA

from advnoise.labels.words import bare, plurals

LEAST_LIKENESS, CLOSE = 0.66, 0.75
"""Similarities for one typo in three letters, and in four. A swap of two letters is one typo."""
MOST_WORDS = 8


class Match(IntEnum):
    """How well a name matches a query, the best first. The examples are for "lion"."""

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

    def match(self, letters: str) -> Match:
        """How well `letters`, which must occur in this name, match it."""
        starts = [n for n in self.breaks if self.letters.startswith(letters, n)]
        ends = [n + len(letters) for n in starts]
        if len(self.letters) in ends:
            return Match.NAME if letters == self.letters else Match.LAST_WORDS
        if any(end in self.breaks for end in ends):
            return Match.WORDS
        if starts:
            return Match.START if starts[0] == 0 else Match.WORD_START
        return Match.INSIDE


class Ranking[Meaning]:
    """Searches names. Among equal matches, main names beat synonyms and short names beat long."""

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
        """The meanings whose names contain the text, once for each such name."""
        return [meaning for _, _, meaning in self._matches(text)]

    def near(self, text: str) -> list[Meaning]:
        """The meanings that the text may misspell, then those that share most words with it."""
        words = bare(text)[:MOST_WORDS]
        found = [
            m for like in self._like("".join(words)) for m in self._clear_matches(like, Match.WORDS)
        ]
        if len(words) > 1:
            each = [
                self._clear_matches(word, Match.WORDS) for word in reversed(words) if len(word) > 2
            ]
            in_turn = itertools.chain.from_iterable(itertools.zip_longest(*each))
            found += [meaning for meaning, _ in Counter(filter(None, in_turn)).most_common()]
        return list(dict.fromkeys(found))

    def corrected(self, text: str) -> list[Meaning]:
        """The meanings whose full name differs from the text only by a typo."""
        letters = "".join(bare(text))
        names = (like for like in self._like(letters) if _is_typo(letters, like))
        return list(
            dict.fromkeys(m for name in names for m in self._clear_matches(name, Match.NAME))
        )

    def suggestions(self, text: str) -> list[Meaning]:
        """Suggestions for an unknown name. A match in the middle of a word is too weak."""
        return self._clear_matches(text, Match.WORD_START) or self.near(text)

    def _clear_matches(self, text: str, worst: Match) -> list[Meaning]:
        """Matches at least as good as `worst`. A synonym must match in full.

        Otherwise "puppy" would suggest the axolotl, for no reason that the user can see.
        """
        matches = self._matches(text)
        found = (m for match, name, m in matches if match <= (worst if name.shown else Match.NAME))
        return list(dict.fromkeys(found))

    def _like(self, letters: str) -> list[str]:
        found = process.extract(
            letters, self._spellings, scorer=OSA.normalized_similarity, score_cutoff=LEAST_LIKENESS
        )
        return [like for like, share, _ in found if share >= CLOSE or _is_typo(letters, like)]

    def _matches(self, text: str) -> list[tuple[Match, Name, Meaning]]:
        """All matches, the best first. A plural also finds its singular, as whole words."""
        typed = "".join(bare(text))
        matches = [
            (match, name, meaning)
            for letters, worst in ((typed, Match.INSIDE), (self._singular.get(typed), Match.WORDS))
            for name, meaning in self._names
            if letters and letters in name.letters and (match := name.match(letters)) <= worst
        ]
        return sorted(matches, key=lambda entry: entry[0])


def _is_typo(typed: str, name: str) -> bool:
    """The shorter a word, the likelier that a change gives another word: "man" is no "van"."""
    slips, same_start = OSA.distance(typed, name), typed[:1] == name[:1]
    if slips == 1 and sorted(typed) == sorted(name):
        return True
    if len(typed) < 7:
        return same_start and slips == 1 and len(typed) == 6 != len(name)
    return same_start and slips <= 1 + (len(name) >= 8)
