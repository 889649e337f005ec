import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Where unfinished runs keep their records."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "advnoise" / "evaluations"
