"""Regenerate groups.tsv and plurals.tsv in advnoise/models from WordNet 3.0.

python scripts/wordnet.py /usr/share/wordnet
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MODELS = Path(__file__).parent.parent / "advnoise" / "models"


@dataclass(frozen=True)
class Synset:
    words: list[str]
    hypernyms: list[str]


def records(file: Path) -> Iterator[list[str]]:
    """Each line's fields, without the licence at the top or a line's gloss."""
    for line in file.read_text("utf-8").splitlines():
        if not line.startswith(" "):
            yield [field.replace("_", " ") for field in line.partition(" | ")[0].split()]


def read_synsets(folder: Path) -> dict[str, Synset]:
    synsets = {}
    for offset, _, _, count, *rest in records(folder / "data.noun"):
        end = 2 * int(count, 16)
        hypernyms = [rest[n + 1] for n in range(end + 1, len(rest), 4) if rest[n] == "@"]
        synsets[offset] = Synset(rest[:end:2], hypernyms)
    return synsets


def ancestors(offset: str, synsets: dict[str, Synset]) -> set[str]:
    parents = synsets[offset].hypernyms
    return set(parents).union(*(ancestors(parent, synsets) for parent in parents))


def groups(folder: Path) -> Iterator[str]:
    """A row for each synset above a class, the narrowest first: its words, and its classes."""
    synsets = read_synsets(folder)
    senses = {word: rest[-int(count) :] for word, _, count, *rest in records(folder / "index.noun")}
    below: dict[str, list[int]] = {}
    for index, row in enumerate((MODELS / "imagenet.tsv").read_text("utf-8").splitlines()):
        for offset in ancestors(row[1:9], synsets):
            below.setdefault(offset, []).append(index)

    def everyday_sense(word: str) -> str:
        """WordNet lists a word's senses with the most frequent first."""
        return next(sense for sense in senses[word.lower()] if sense in below)

    for offset in sorted(below, key=lambda o: (len(below[o]), -len(ancestors(o, synsets)), o)):
        if words := [word for word in synsets[offset].words if everyday_sense(word) == offset]:
            yield f"{', '.join(words)}\t{' '.join(map(str, below[offset]))}"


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
    for name, rows in ("groups.tsv", groups(folder)), ("plurals.tsv", plurals(folder)):
        (MODELS / name).write_text("".join(f"{row}\n" for row in rows), "utf-8", newline="\n")
