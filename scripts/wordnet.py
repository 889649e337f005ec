"""Regenerate groups.tsv and plurals.tsv in advnoise/models from WordNet 3.0.

python scripts/wordnet.py /usr/share/wordnet
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MODELS = Path(__file__).parent.parent / "advnoise" / "models"
# A second sense counts too if it has this share of the main one's uses, and the same...
SHARE_FOR_SIBLING = 0.2  # ...hypernym
SHARE_FOR_KIND = 0.5  # ...kind


@dataclass(frozen=True)
class Synset:
    kind: str  # the lexicographer's file: animals, artefacts, foods and so on
    uses: dict[str, int]  # each word's count in the tagged corpus, plus one
    hypernyms: list[str]


def records(file: Path) -> Iterator[list[str]]:
    """Each line's fields, without the licence at the top or a line's gloss."""
    for line in file.read_text("utf-8").splitlines():
        if not line.startswith(" "):
            yield [field.replace("_", " ") for field in line.partition(" | ")[0].split()]


def read_synsets(folder: Path) -> dict[str, Synset]:
    counts = {key: int(count) for key, _, count in records(folder / "cntlist.rev")}
    synsets = {}
    for offset, kind, _, size, *rest in records(folder / "data.noun"):
        end = 2 * int(size, 16)
        uses = {
            word: 1 + counts.get(f"{word.lower()}%1:{kind}:{int(number, 16):02}::", 0)
            for word, number in zip(rest[:end:2], rest[1:end:2], strict=True)
        }
        hypernyms = [rest[n + 1] for n in range(end + 1, len(rest), 4) if rest[n] == "@"]
        synsets[offset] = Synset(kind, uses, hypernyms)
    return synsets


def ancestors(offset: str, synsets: dict[str, Synset]) -> set[str]:
    parents = synsets[offset].hypernyms
    return set(parents).union(*(ancestors(parent, synsets) for parent in parents))


def groups(folder: Path) -> Iterator[str]:
    """A row for each group, the narrowest first: its words, and its classes."""
    synsets = read_synsets(folder)
    senses = {word: rest[-int(count) :] for word, _, count, *rest in records(folder / "index.noun")}
    below: dict[str, set[int]] = {}
    for index, row in enumerate((MODELS / "imagenet.tsv").read_text("utf-8").splitlines()):
        for offset in ancestors(row[1:9], synsets):
            below.setdefault(offset, set()).add(index)

    def everyday(word: str) -> tuple[str, set[int]]:
        """The word's main sense, and the classes of the senses that go with it.

        The main sense is common both in English and in ImageNet: a "plant" is no lumbermill.
        WordNet splits hairs, as between two kinds of "helmet", so close senses are joined.
        """
        uses = {
            sense: max(n for w, n in synsets[sense].uses.items() if w.lower() == word.lower())
            for sense in senses[word.lower()]
            if sense in below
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
            main, classes = everyday(word)
            if main == offset:
                rows.setdefault((offset, tuple(sorted(classes))), []).append(word)
    for (_, indices), words in sorted(rows.items(), key=lambda row: len(row[0][1])):
        yield f"{', '.join(words)}\t{' '.join(map(str, indices))}"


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
