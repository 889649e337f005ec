"""Drawing users' labels as they wrote them, in any script."""

import functools
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def as_written(figure: Figure) -> Figure:
    """Characters that the usual font lacks come from another, or else are spelt as escapes."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)  # a label may hold dollar signs
        usual = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
        lacking = {c for c in text.get_text() if c != "\n" and not usual.get_char_index(ord(c))}
        families = {character: _family_with(character) for character in sorted(lacking)}
        text.set_fontfamily([*text.get_fontfamily(), *filter(None, families.values())])
        escapes = {ord(c): ascii(c)[1:-1] for c, family in families.items() if not family}
        text.set_text(text.get_text().translate(escapes))
    return figure


@functools.lru_cache(4096)
def _family_with(character: str) -> str | None:
    """An installed font with this character. Matplotlib's cached list may be out of date."""
    for path in _installed():
        with suppress(OSError, RuntimeError):  # not every font can be drawn at any size
            font = font_manager.get_font(path)
            if font.scalable and font.get_char_index(ord(character)):
                return _registered(path)
    return None


@functools.cache
def _installed() -> list[str]:
    """Sans serif first, like the rest of a figure."""
    return sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, path))


@functools.cache
def _registered(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return font_manager.get_font(path).family_name
