"""The real picture at each place of the plane."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from advnoise.errors import InputError
from advnoise.noise.perturbation import Perturbation, distance

AMPLITUDES = np.array([0, *np.geomspace(1e-5, 255, 48)])
"""Standard deviations of the random noise, in levels."""
SAMPLED_CELLS = 30_000


class Pictures:
    """The random direction lies on the noise's own cells, where the model looks.

    Finer noise would be averaged away by the resize, and so would seem weaker than it is.
    """

    def __init__(self, photo: Image.Image, noise: Perturbation, seed: int) -> None:
        self.photo, self._noise = photo, noise
        self.length = self._length(noise)
        """The L2 norm of the attack's noise in the real picture."""
        if not self.length:
            raise InputError("No noise was added to this photo, so there is no direction to draw.")
        self._along = axis = noise.levels.astype(np.float32, order="C")
        generator = np.random.default_rng(seed)
        random = generator.standard_normal(axis.shape, np.float32)
        self._random = random - axis * ((random * axis).sum() / np.square(axis).sum())
        # Plain rounding would erase noise of under half a level, and then bring all of it at once.
        self._dither = 0.9999 * generator.random(axis.shape, np.float32)
        self._ratios = self._estimated_ratios()

    @property
    def reach(self) -> float:
        return float(self._ratios[-1])

    def at(self, along: float, aside: float) -> Image.Image:
        return self._perturbation(along, aside).add_to(self.photo)

    def ratio(self, aside: float) -> float:
        """The true length of that random noise, of which `aside` is a close estimate."""
        return self._length(self._perturbation(0, aside)) / self.length

    def _perturbation(self, along: float, aside: float) -> Perturbation:
        amplitude = math.copysign(np.interp(abs(aside), self._ratios, AMPLITUDES), aside)
        levels = np.floor(along * self._along + amplitude * self._random + self._dither)
        return replace(self._noise, levels=levels.clip(-255, 255).astype(np.int16))

    def _length(self, noise: Perturbation) -> float:
        return distance(self.photo, noise.add_to(self.photo), noise.box(self.photo.size))[0]

    def _estimated_ratios(self) -> np.ndarray:
        """Each amplitude's L2 over the attack's, after rounding and clipping, on sampled cells."""
        rows, columns, channels = self._random.shape
        box = left, top, right, bottom = self._noise.box(self.photo.size)
        cells = np.asarray(self.photo.resize((columns, rows), Image.Resampling.NEAREST, box))
        every = math.ceil(rows * columns / SAMPLED_CELLS)
        pixels, random, dither = (
            values.reshape(rows * columns, -1)[::every].astype(np.float32)
            for values in (cells, self._random, self._dither)
        )
        low, high = -pixels, 255 - pixels
        if channels == 1:  # grey noise stops where any channel does
            low, high = low.max(1, keepdims=True), high.min(1, keepdims=True)
        squares = [
            np.square(np.floor(a * random + dither).clip(low, high)).mean() for a in AMPLITUDES
        ]
        values = 3 * (right - left) * (bottom - top)
        return np.sqrt(np.array(squares, float) * values) / 255 / self.length
