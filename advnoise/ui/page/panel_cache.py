"""A visitor's recent panel outputs, shown again after a reload or when the inputs come back."""

from dataclasses import dataclass, field
from typing import Any

KEPT_FOR_A_PANEL = 4


@dataclass(frozen=True)
class PanelOutput:
    html: str
    last: Any
    """The job's latest event."""
    finished: bool


@dataclass
class PanelCache:
    by_panel: dict[str, dict[str, PanelOutput]] = field(default_factory=dict)
    """By panel, then by key. Inner dicts are replaced, never mutated, so caches can share them."""

    def get(self, panel: str, subject: str) -> PanelOutput | None:
        return self.by_panel.get(panel, {}).get(subject)

    def put(self, panel: str, subject: str, output: PanelOutput) -> None:
        """Store an output, unless it is unfinished and would replace a finished one."""
        if (kept := self.get(panel, subject)) and kept.finished and not output.finished:
            return
        others = [each for each in self.by_panel.get(panel, {}).items() if each[0] != subject]
        self.by_panel[panel] = dict([*others, (subject, output)][-KEPT_FOR_A_PANEL:])
