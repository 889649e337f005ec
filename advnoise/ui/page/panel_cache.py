"""What a visitor's panels have shown, kept for when the same is asked again or the page reloads."""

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
    """And then by subject. The inner ones are replaced and never changed, so copies share them."""

    def get(self, panel: str, subject: str) -> PanelOutput | None:
        return self.by_panel.get(panel, {}).get(subject)

    def put(self, panel: str, subject: str, output: PanelOutput) -> None:
        """Unfinished work never takes the place of finished work."""
        if (kept := self.get(panel, subject)) and kept.finished and not output.finished:
            return
        others = [each for each in self.by_panel.get(panel, {}).items() if each[0] != subject]
        self.by_panel[panel] = dict([*others, (subject, output)][-KEPT_FOR_A_PANEL:])
