import warnings

import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure

from advnoise.reports import fonts

ONLY_IN_STIX = "\U0001d49c"


@pytest.mark.parametrize(("installed", "drawn"), [(True, ONLY_IN_STIX), (False, "\\U0001d49c")])
def test_a_character_that_the_usual_font_lacks_is_never_a_box(
    installed, drawn, monkeypatch, tmp_path
):
    paths = [font_manager.findfont("STIXGeneral:italic")] * installed
    monkeypatch.setattr(fonts, "_installed", lambda: paths)
    monkeypatch.setattr(fonts, "_family_with", fonts._family_with.__wrapped__)
    figure = Figure((1, 1))
    text = figure.text(0, 0, f"${ONLY_IN_STIX}$", style="italic")
    with warnings.catch_warnings(action="error"):  # of a missing glyph
        fonts.as_written(figure).savefig(tmp_path / "figure.png")
    assert text.get_text() == f"${drawn}$"
