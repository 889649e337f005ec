"""Labels for a model that can score any words."""

import functools
from collections.abc import Sequence
from typing import Self

from advnoise.errors import InputError
from advnoise.labels import ANY_OTHER, Classes, Labels, imagenet
from advnoise.labels.words import plain


class Phrases(Labels):
    """CLIP's labels. A text that matches none of them becomes one more class, after the last."""

    def __init__(self, names: Sequence[str], origin: str) -> None:
        super().__init__(names)
        self.origin = origin
        """Describes the list in messages, as in "your 5 labels"."""

    @classmethod
    def checked(cls, names: Sequence[str]) -> Self:
        if len(names) < 2:
            raise InputError(
                "CLIP needs a list of two or more labels for a phrase to compete with."
            )
        return cls([str(name) for name in names], f"your {len(names)} labels")

    def unknown(self, text: str) -> Classes:
        return Classes(" ".join(text.split()), (len(self),))

    def search(self, text: str, near_misses: bool = True) -> list[Classes]:
        found = super().search(text, near_misses=False)
        is_phrase = plain(text) and plain(text) != plain(ANY_OTHER) and not self._meanings(text)
        return [self.unknown(text), *found] if is_phrase else found

    def meant(self, text: str) -> Classes | None:
        return self.find(text) if self._meanings(text) or not plain(text) else self.unknown(text)

    def describe(self, classes: Classes) -> str:
        return classes.name if classes.index == len(self) else super().describe(classes)


@functools.cache
def imagenet_phrases() -> Phrases:
    known = imagenet()
    names = [known.describe(known.one(index)) for index in range(len(known))]
    return Phrases(names, "ImageNet's 1000 labels")
