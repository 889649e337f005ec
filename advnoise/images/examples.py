"""The example photos."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel carries them inside the package; a checkout or a Space has them beside it.
FOLDER = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"

EXAMPLES = sorted(path for path in FOLDER.iterdir() if path.suffix in (".png", ".jpg"))
FIRST_EXAMPLE = FOLDER / "cat.png"
FIRST_TARGET = "goldfish"
