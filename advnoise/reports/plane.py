"""A plane of pictures through a photo and its result, and the class of each, as plain data.

Places are in lengths of the result's noise: `along` it, and `aside` in a random direction.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from advnoise.labels import Aim, Prediction
from advnoise.reports import tables
from advnoise.reports.sentences import percent

Point = tuple[float, float]

ALONG = (-1, 3)
BELOW = 1 / 3
"""How far the plane reaches under the photo, as a share of its height above."""
PHOTO_COLOUR, GOAL_COLOUR = "#93c5fd", "#fb923c"
TIE_COLOURS = "#bfdbfe", "#60a5fa", "#dbeafe", "#7dd3fc"
OTHER_COLOURS = "#c4b5fd", "#86efac", "#fde68a", "#f9a8d4", "#5eead4"
REST_COLOUR = "#d1d5db"
ALONG_TITLE = "Along the noise, in lengths of it"
ASIDE_TITLE = "Random noise, in the same lengths"
LENGTH_TITLE = "Length, in lengths of the noise"


def height(aside: float) -> float:
    """The vertical axis: linear up to 2, then log₂, since random noise must be far longer."""
    return aside if abs(aside) <= 2 else math.copysign(1 + math.log2(abs(aside)), aside)


def aside_at(height: float) -> float:
    return height if abs(height) <= 2 else math.copysign(2 ** (abs(height) - 1), height)


def height_ticks(low: float, high: float) -> list[tuple[float, str]]:
    every = max(math.ceil((high - low) / 12), 1)
    steps = range(math.ceil(low), math.floor(high) + 1)
    return [(step, f"{aside_at(step):.0f}") for step in steps if step % every == 0]


@dataclass(frozen=True)
class Crossing:
    """The shortest random noise that was seen to change the label, beyond a tie."""

    ratio: float
    """Its L2 in the real picture, over the result's."""
    label: str


@dataclass(frozen=True, eq=False)
class Plane:
    model: str
    caveats: tuple[str, ...] = field(repr=False)
    aim: Aim = field(repr=False)
    l2: float
    """The L2 of the result's noise, which is the unit of both axes."""
    reach: float
    """The longest random noise: what clipping leaves of a standard deviation of 255 levels."""
    encoded: bool
    """Whether each picture was saved as JPEG, as the result is."""
    home: str
    """The label that the attack moves away from: the photo's, or the true label."""
    tie: tuple[Prediction, ...] = field(repr=False)
    """The classes that nearly tie for first place on the clean photo, if several do."""
    within_tie: bool
    """Whether the attack only swapped two tied classes. Such a swap then counts as a crossing."""
    samples: tuple[tuple[float, float, int], ...] = field(repr=False)
    """Along, aside and the top class, of each real picture that the model was shown."""
    classes: np.ndarray = field(repr=False)
    """The top class everywhere, from logits interpolated between the samples. Row 0 is the top."""
    labels: dict[int, str] = field(repr=False)
    """The names of those classes: the photo's, the result's, then the others by area."""
    path: tuple[Point, ...] = field(repr=False)
    """The attack's path. It leaves the plane, so `aside` is its distance from the noise's line."""
    along_noise: tuple[Point, ...] = field(repr=False)
    """Pairs of a noise length and the goal's probability there."""
    along_random: tuple[Point, ...] = field(repr=False)
    searched: bool
    """Whether the whole reach has been searched for the crossing."""
    crossing: Crossing | None
    reached: bool
    """Whether any of the random noise met the result's goal."""

    @property
    def heights(self) -> Point:
        return -BELOW * height(self.reach), height(self.reach)

    @property
    def probability_title(self) -> str:
        return tables.probability_heading(self.aim)

    @property
    def legend(self) -> list[tuple[str, str]]:
        """Labels and their colours."""
        named = [(self.labels[index], colour) for index, colour in self._colours.items()]
        return named + [("other classes", REST_COLOUR)] * (len(self.labels) > len(named))

    def picture(self) -> Image.Image:
        picture = Image.new("RGB", self.classes.shape[::-1], REST_COLOUR)
        for index, colour in self._colours.items():
            picture.paste(colour, mask=Image.fromarray(self.classes == index))
        return picture

    @property
    def message(self) -> str:
        """The sentences on how much random noise changes the label. Empty until it is measured."""
        sentences = self._crossing_sentence(), self._tie_sentence(), *self.caveats
        return " ".join(filter(None, sentences)) if self.searched else ""

    @property
    def _colours(self) -> dict[int, str]:
        """Classes that tie with the photo's get shades of its colour."""
        colours = dict(zip(self.labels, (PHOTO_COLOUR, GOAL_COLOUR), strict=False))
        tied = [one.index for one in self.tie if not self.within_tie]
        for indices, shades in (tied, TIE_COLOURS), (self.labels, OTHER_COLOURS):
            left = (index for index in indices if index in self.labels and index not in colours)
            colours |= dict(zip(left, shades, strict=False))
        return colours

    def _crossing_sentence(self) -> str:
        ratio = self.crossing.ratio if self.crossing else self.reach
        sizes = f"L2 {ratio * self.l2:.2f} against {self.l2:.2f}" + ", before JPEG" * self.encoded
        if self.crossing is None:
            did = "met the goal" if self.within_tie else f'changed "{self.home}"'
            return (
                f"This random noise never {did}, even at {times(ratio)} times as "
                f"long as the attack's ({sizes}), which was the most that was tried."
            )
        never = ""
        if self.aim.target and not self.reached:
            never = (
                f' It never reached "{self.aim.target.name}", even at {times(self.reach)} times.'
            )
        return (
            f"This random noise must be {times(ratio)} times as long as the attack's ({sizes}) "
            f'before "{self.home}" becomes "{self.crossing.label}".{never}'
        )

    def _tie_sentence(self) -> str:
        if not self.tie:
            return ""
        *most, last = (f'"{one.label}" ({percent(one.probability)})' for one in self.tie)
        so = "and the attack only swapped two" if self.within_tie else "so a swap does not count"
        return f"On the photo itself {', '.join(most)} and {last} are close, {so}."


def times(ratio: float) -> str:
    return f"{ratio:.{0 if ratio >= 10 else 1 if ratio >= 1 else 2}f}"
