import base64
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch
from PIL import Image

import advnoise
from advnoise import InputError
from advnoise.evaluation import run
from advnoise.evaluation.identity import Identity
from advnoise.evaluation.journal import Journal
from tests.evaluation.support import Wrapped, classifier, some_digits

SAMPLE = Path(__file__).with_name("record-v1.jsonl")
EPS = 0.3


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setitem(run.BATCH, True, 4)


def test_an_interrupted_run_goes_on_to_the_same_end_and_leaves_no_record(cache, tmp_path):
    def interrupted():
        yield from some_digits(9)
        raise KeyboardInterrupt

    whole = advnoise.evaluate(some_digits(12), "digits", EPS)
    with pytest.raises(KeyboardInterrupt):
        advnoise.evaluate(interrupted(), "digits", EPS)
    (record,) = cache.iterdir()
    assert record.stat().st_mode & 0o077 == 0
    again = advnoise.evaluate(some_digits(12), "digits", EPS)
    assert (whole.resumed, again.resumed) == (0, 8) and again.records == whole.records
    examples = zip(
        whole.save_examples(tmp_path / "a"), again.save_examples(tmp_path / "b"), strict=True
    )
    assert all(one.read_bytes() == other.read_bytes() for one, other in examples)
    assert not list(cache.iterdir())


def test_a_line_cut_off_by_a_kill_is_run_again(tmp_path):
    record = tmp_path / "record.jsonl"
    whole = advnoise.evaluate(some_digits(8), "digits", EPS, record=record)
    record.write_bytes(record.read_bytes()[:-100])
    for resumed in (4, 8):
        again = advnoise.evaluate(some_digits(8), "digits", EPS, record=record)
        assert again.resumed == resumed and again.records == whole.records


def one_weight_changed():
    module = Wrapped()
    next(module.parameters()).view(-1)[0] += 1e-6
    return classifier(module)


def one_pixel_changed():
    pairs = some_digits(4)
    pairs[3][0].readonly = 1
    pairs[3][0].putpixel((0, 0), 1)
    return pairs


@pytest.mark.parametrize(
    "changes",
    [
        lambda: {"model": one_weight_changed()},
        lambda: {"model": classifier(Wrapped(before=torch.tanh))},
        lambda: {"model": advnoise.Classifier(Wrapped(), size=28, mean=0, std=0.9)},
        lambda: {"data": one_pixel_changed()},
        lambda: {"data": [*some_digits(3), (some_digits(4)[3][0], 9)]},
        lambda: {"eps": 0.31},
        lambda: {"norm": "l2", "data": some_digits(4)},
        lambda: {"seed": 1},
    ],
    ids=["weights", "code", "normalisation", "pixels", "labels", "eps", "norm", "seed"],
)
def test_records_of_another_model_data_or_setting_are_not_reused(changes, tmp_path):
    same = {"data": some_digits(4), "eps": EPS, "record": tmp_path / "record.jsonl"}
    advnoise.evaluate(**same, model=classifier(Wrapped()))
    same["model"] = classifier(Wrapped())
    assert advnoise.evaluate(**same | changes()).resumed == 0
    assert advnoise.evaluate(**same).resumed == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("my notes\n", "not a record"),
        ('{"format": "advnoise-evaluation", "version": 2}\n', "version 2"),
    ],
)
def test_another_file_or_version_is_refused_and_left_alone(content, cause, tmp_path):
    (record := tmp_path / "record.jsonl").write_text(content)
    with pytest.raises(InputError, match=cause):
        advnoise.evaluate(some_digits(1), "digits", EPS, record=record)
    assert record.read_text() == content


def test_a_record_of_version_1_is_read_and_written_as_it_was(tmp_path):
    """The sample has a digit that was wrong already, one that fell and one that stood."""
    line = json.loads(SAMPLE.read_text().splitlines()[1])
    identity = Identity("", line["answers"])
    outcome = Journal(Path(shutil.copy(SAMPLE, tmp_path)), identity).get(line["key"])
    wrong, fell, stood = outcome.verdicts
    assert (wrong.broken_at, fell.broken_at, stood.broken_at) == (0, 0.1, None)
    assert Image.open(io.BytesIO(base64.b64decode(fell.png))).size == (28, 28)
    Journal(tmp_path / "new.jsonl", identity).add(line["key"], outcome)
    assert (tmp_path / "new.jsonl").read_text() == SAMPLE.read_text()


def test_masked_classes_do_not_make_two_models_look_alike(tmp_path):
    same = {"data": some_digits(4), "eps": EPS, "record": tmp_path / "record.jsonl"}
    for before in torch.clone, torch.tanh:
        module = Wrapped(before, lambda logits: torch.nn.functional.pad(logits, (0, 1), value=-1e9))
        assert advnoise.evaluate(**same, model=classifier(module, None)).resumed == 0


def test_the_report_never_replaces_the_record(tmp_path):
    found = advnoise.evaluate(some_digits(1), "digits", EPS, record=tmp_path / "run.html")
    with pytest.raises(InputError, match="is the record"):
        found.save(tmp_path / "run.html")


def test_the_record_is_closed_before_it_is_deleted_as_windows_needs(cache, monkeypatch, tmp_path):
    def unlink(path, missing_ok=False, real=Path.unlink):
        if str(path) in [file.path for file in psutil.Process().open_files()]:
            raise PermissionError
        real(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", unlink)
    found = advnoise.evaluate(some_digits(2), "digits", EPS)
    assert not list(cache.iterdir()) and len(found.save_examples(tmp_path / "examples")) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_full_disk_gives_one_line(tmp_path):
    limited = (
        "import resource; from advnoise.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); main()"
    )
    words = "evaluate", "digits", "--model", "digits", "--eps", "0.3", "--record", tmp_path / "r"
    ended = subprocess.run(
        [sys.executable, "-B", "-c", limited, *words], capture_output=True, text=True
    )
    assert ended.returncode == 2
    assert ended.stderr == f'Error: Cannot write "{tmp_path / "r"}": File too large.\n'
