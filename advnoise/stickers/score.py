"""How well a sticker does, as plain data."""

from dataclasses import dataclass, fields
from typing import Any

NOT_PRINTED = "Prints were simulated, by light, blur and JPEG, and not tried."


@dataclass(frozen=True, eq=False)
class Score:
    target: str
    model: str
    size: float
    iterations: int
    seed: int
    success_rate: float
    """The share of scenes in which every model's first class is the target, or in its group."""
    control_rate: float
    """The same share in the same scenes, for a sticker of random noise."""
    scenes: int
    training_photos: int
    held_out_photos: int
    caveat: str

    @property
    def works(self) -> bool:
        return self.success_rate > self.control_rate

    @property
    def message(self) -> str:
        won, by_chance = (round(r * self.scenes) for r in (self.success_rate, self.control_rate))
        return (
            f'The sticker turned {won} of {self.scenes} scenes into "{self.target}", on '
            f"{self.held_out_photos} photos that it did not train on. "
            f"A sticker of random noise turned {by_chance}. {self.caveat}"
        ).strip()

    def score(self) -> "Score":
        return Score(**{field.name: getattr(self, field.name) for field in fields(Score)})

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self.score()).items() if name != "caveat"}
        return figures | {"message": self.message}
