"""Regenerate groups.tsv and plurals.tsv in advnoise/labels from WordNet 3.0.

python scripts/wordnet.py /usr/share/wordnet
"""

import argparse
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

LABELS = Path(__file__).parent.parent / "advnoise" / "labels"
ANIMALS = "05"
# A second sense counts too if it has this share of the main one's uses, and the same...
SHARE_FOR_SIBLING = 0.2  # ...hypernym
SHARE_FOR_KIND = 0.5  # ...kind
SHARE_FOR_FURTHER = 0.2
"""Of the uses of a word's commonest sense, for one outside ImageNet's tree: a "kid" is no ibex."""

Rows = list[tuple[list[str], tuple[int, ...]]]
"""Words, and the classes that they stand for."""


@dataclass(frozen=True)
class Synset:
    kind: str  # the lexicographer's file: animals, artefacts, foods and so on
    uses: dict[str, int]  # each word's count in the tagged corpus, plus one
    hypernyms: list[str]
    parts: list[str]
    gloss: str


def records(file: Path) -> Iterator[list[str]]:
    """Each line's fields, and last its gloss if it has one, without the licence at the top."""
    for line in file.read_text("utf-8").splitlines():
        if not line.startswith(" "):
            fields, *gloss = line.strip().split(" | ", 1)
            yield [field.replace("_", " ") for field in fields.split()] + gloss


def read_synsets(folder: Path) -> dict[str, Synset]:
    counts = {key: int(count) for key, _, count in records(folder / "cntlist.rev")}
    synsets = {}
    for offset, kind, _, size, *rest, gloss in records(folder / "data.noun"):
        end = 2 * int(size, 16)
        uses = {
            word: 1 + counts.get(f"{word.lower()}%1:{kind}:{int(number, 16):02}::", 0)
            for word, number in zip(rest[:end:2], rest[1:end:2], strict=True)
        }
        hypernyms, parts = (
            [rest[n + 1] for n in range(end + 1, len(rest), 4) if rest[n] == pointer]
            for pointer in ("@", "%p")
        )
        synsets[offset] = Synset(kind, uses, hypernyms, parts, gloss)
    return synsets


def ancestors(offset: str, synsets: dict[str, Synset]) -> set[str]:
    parents = synsets[offset].hypernyms
    return set(parents).union(*(ancestors(parent, synsets) for parent in parents))


def uses_of(word: str, synset: Synset) -> int:
    return max(count for own, count in synset.uses.items() if own.lower() == word.lower())


def table(folder: Path) -> Iterator[str]:
    """A row for each group, the narrowest first: its words, and its classes."""
    synsets = read_synsets(folder)
    senses = {word: rest[-int(count) :] for word, _, count, *rest in records(folder / "index.noun")}
    classes = [row[1:9] for row in (LABELS / "imagenet.tsv").read_text("utf-8").splitlines()]
    rows = groups(classes, synsets, senses)
    named: Rows = [(list(synsets[offset].uses), (n,)) for n, offset in enumerate(classes)]
    known = {word.lower(): indices for words, indices in reversed(named + rows) for word in words}
    for synset, indices in [*other_senses(classes, synsets, senses), *young(synsets, known)]:
        words = [
            word
            for word, uses in synset.uses.items()
            if word.lower() not in known
            and all(
                uses >= SHARE_FOR_FURTHER * uses_of(word, synsets[sense])
                for sense in senses[word.lower()]
            )
        ]
        if same := next((row for row in rows if row[1] == indices), None):
            same[0].extend(words)
        elif words:
            rows.append((words, indices))
    for words, indices in sorted(rows, key=lambda row: len(row[1])):
        yield f"{', '.join(words)}\t{' '.join(map(str, indices))}"


def young(
    synsets: dict[str, Synset], known: dict[str, tuple[int, ...]]
) -> Iterator[tuple[Synset, tuple[int, ...]]]:
    """A young animal is filed by its age, and only its gloss names its kind: "a young horse"."""
    for synset in synsets.values():
        adult = re.fullmatch(r"(?:a )?young (.+)", synset.gloss)
        if synset.kind == ANIMALS and adult and adult[1] in known:
            yield synset, known[adult[1]]


def other_senses(
    classes: list[str], synsets: dict[str, Synset], senses: dict[str, list[str]]
) -> Iterator[tuple[Synset, tuple[int, ...]]]:
    """ImageNet at times took the wrong sense of a name for what its photos show.

    Its "television" is the whole system, of which the set of that name is a part. Its "cock" and
    "hen" are of any bird, but narrower senses of both names share a hypernym: the chicken.
    """
    narrower: dict[str, dict[int, Synset]] = {}
    for index, offset in enumerate(classes):
        own = synsets[offset]
        for sense in senses[next(iter(own.uses)).lower()]:
            if sense in own.parts:
                yield synsets[sense], (index,)
            for parent in synsets[sense].hypernyms:
                if set(own.hypernyms) & ancestors(parent, synsets):
                    narrower.setdefault(parent, {})[index] = synsets[sense]
    for parent, members in narrower.items():
        if len(members) > 1:
            yield synsets[parent], tuple(members)
            yield from ((synset, (index,)) for index, synset in members.items())


def groups(classes: list[str], synsets: dict[str, Synset], senses: dict[str, list[str]]) -> Rows:
    """The words above the classes in WordNet's tree."""
    below: dict[str, set[int]] = {}
    for index, own in enumerate(classes):
        for offset in ancestors(own, synsets):
            below.setdefault(offset, set()).add(index)

    def everyday(word: str) -> tuple[str, set[int]]:
        """The word's main sense, and the classes of the senses that go with it.

        The main sense is common both in English and in ImageNet: a "plant" is no lumbermill.
        WordNet splits hairs, as between two kinds of "helmet", so close senses are joined.
        """
        uses = {
            sense: uses_of(word, synsets[sense]) for sense in senses[word.lower()] if sense in below
        }
        main = max(uses, key=lambda sense: uses[sense] * len(below[sense]))

        def close(sense: str) -> bool:
            this, that, share = synsets[sense], synsets[main], uses[sense] / uses[main]
            return (
                bool(below[sense] & below[main])
                or (this.hypernyms == that.hypernyms and share >= SHARE_FOR_SIBLING)
                or (this.kind == that.kind and share >= SHARE_FOR_KIND)
            )

        return main, {index for sense in filter(close, uses) for index in below[sense]}

    rows: dict[tuple[str, tuple[int, ...]], list[str]] = {}
    for offset in sorted(below, key=lambda offset: (-len(ancestors(offset, synsets)), offset)):
        for word in synsets[offset].uses:
            main, indices = everyday(word)
            if main == offset:
                rows.setdefault((offset, tuple(sorted(indices))), []).append(word)
    return [(words, indices) for (_, indices), words in rows.items()]


def plurals(folder: Path) -> Iterator[str]:
    """A row for each word with an irregular plural: the word, and its plurals."""
    found = {"person": ["people"]}  # WordNet has "people" as a noun of its own
    for plural, *singulars in records(folder / "noun.exc"):
        for singular in singulars:
            if singular.isalpha() and plural != singular:
                found.setdefault(singular, []).append(plural)
    return (f"{word}\t{', '.join(forms)}" for word, forms in sorted(found.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Regenerate the data taken from WordNet 3.0.")
    parser.add_argument("folder", type=Path, help="The folder that holds data.noun.")
    folder = parser.parse_args().folder
    for name, rows in ("groups.tsv", table(folder)), ("plurals.tsv", plurals(folder)):
        (LABELS / name).write_text("".join(f"{row}\n" for row in rows), "utf-8", newline="\n")
