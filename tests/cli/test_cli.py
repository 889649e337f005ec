import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from matplotlib.figure import Figure
from PIL import Image

import advnoise
from advnoise.cli import main
from tests.support import CAT, COFFEE, GOLDFISH, RESNET18, grey, independent_probabilities, linear

QUICK = ("--model", RESNET18, "--method", "pgd")


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["advnoise", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        objects = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else []
        return SimpleNamespace(status=ended.value.code, out=out, err=err, objects=objects)

    monkeypatch.chdir(tmp_path)
    return run


def test_attack_writes_a_working_file_and_a_figure(run):
    ended = run("attack", CAT, "--target", "goldfish", "--report", "f.pdf", "--json", *QUICK)
    (fields,) = ended.objects
    assert (ended.status, fields["label"], fields["output"]) == (0, "goldfish", "cat.adv.png")
    chance = float(independent_probabilities("cat.adv.png")[GOLDFISH])
    assert fields["probability"] == pytest.approx(chance, abs=1e-4)
    assert Path("f.pdf").exists()


def test_a_jpeg_name_asks_for_a_verified_jpeg(run):
    assert run("attack", CAT, "-t", "1", "-o", "out.JPG", *QUICK).status == 0
    assert Image.open("out.JPG").format == "JPEG"
    assert independent_probabilities("out.JPG")[GOLDFISH] >= 0.9


def test_a_missed_goal_writes_nothing(run):
    ended = run("attack", CAT, "-t", "goldfish", "--iterations", 1, "--radius", 0.1, *QUICK)
    assert ended.status == 1
    assert "Not reached" in ended.out
    assert not list(Path().iterdir())


def test_a_folder_with_a_bad_file_and_twin_names(run):
    Path("in").mkdir()
    Path("in/0 broken.jpg").write_text("no")
    Path("in/notes.txt").write_text("no")
    shutil.copy(CAT, "in/a.png")
    shutil.copy(COFFEE, "in/a.JPG")
    ended = run("attack", "in", "-o", "out", "--json", *QUICK)
    assert (ended.status, [fields["success"] for fields in ended.objects]) == (
        2,
        [False, True, True],
    )
    assert "0 broken.jpg" in ended.err
    assert {Image.open(path).size for path in Path("out").iterdir()} == {(451, 300), (600, 400)}


def test_only_force_overwrites_and_never_an_input(run):
    shutil.copy(CAT, "in.png")
    Path("link.png").hardlink_to("in.png")
    Path("out.png").write_text("mine")
    assert "--force" in run("attack", "in.png", "-o", "out.png", *QUICK).err
    assert Path("out.png").read_text() == "mine"
    for flag, name in [("-o", "in.png"), ("-o", "link.png"), ("--report", "in.png")]:
        assert "is an input" in run("attack", "in.png", flag, name, "--force", *QUICK).err
    assert Path("in.png").read_bytes() == CAT.read_bytes()
    assert run("attack", "in.png", "-o", "out.png", "--force", *QUICK).status == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-t", "goldfsh"], "goldfish"),
        (["--threshold", "nan"], "Threshold"),
        (["--c", "1"], "no setting"),
        (["-o", "missing/out.png"], "Cannot write"),
        (["-o", f"{CAT}/folder/"], "Cannot write"),
        (["-o", "out.webp"], "lossless"),
        (["-o", "out.jpg", "--format", "png"], "lossless"),
        ([COFFEE, "-o", "out.png"], "Name a folder"),
        (["--report", "f.svg"], ".png or .pdf"),
    ],
)
def test_bad_input_is_refused_before_the_work(run, arguments, cause, monkeypatch):
    monkeypatch.setattr(advnoise, "stream", None)
    ended = run("attack", CAT, *arguments)
    assert (ended.status, ended.out) == (2, "")
    assert cause in ended.err


@pytest.mark.parametrize(("presses", "most"), [(1, 1.2), (2, 2)])
def test_ctrl_c_keeps_the_best_so_far(run, monkeypatch, presses, most):
    def interrupted(*arguments, stream=advnoise.stream, **settings):
        for step in stream(*arguments, **settings):
            for _ in range(presses if step.iteration == 11 else 0):
                signal.raise_signal(signal.SIGINT)
            yield step

    monkeypatch.setattr(advnoise, "stream", interrupted)
    handler = signal.getsignal(signal.SIGINT)  # a shell's background job ignores the signal
    ended = run("attack", CAT, "-t", "goldfish", "--model", RESNET18, "--json")
    assert ended.status == 130
    assert ended.objects[0]["l2"] < most
    assert ended.objects[0]["message"].startswith("Stopped") == (presses == 1)
    assert independent_probabilities("cat.adv.png")[GOLDFISH] >= 0.9
    assert signal.getsignal(signal.SIGINT) is handler


@pytest.fixture
def batch(run, monkeypatch):
    """Photos a, b and c, told apart by their width, and a model that takes no time."""
    model = linear(distances=(0.1, 0.2))
    monkeypatch.setattr("advnoise.models.loading._load", lambda name, device: model)
    Path("in").mkdir()
    for name, side in zip("abc", (32, 33, 34), strict=True):
        grey(side).save(f"in/{name}.png")

    def batch(*arguments, meddle=lambda picture, settings: None, stream=advnoise.stream):
        def meddled(photo, *arguments, **settings):
            meddle(advnoise.load_photo(photo), settings)
            yield from stream(photo, *arguments, **settings)

        monkeypatch.setattr(advnoise, "stream", meddled)
        return run("attack", *arguments, "--model", "tiny", "--method", "pgd")

    return batch


@pytest.mark.parametrize("error", [advnoise.InputError("too wide"), RuntimeError("out of memory")])
def test_a_batch_goes_on_after_a_failed_run_and_counts(batch, error):
    def meddle(picture, settings):
        if picture.width == 32:
            raise error
        if picture.width == 33:
            settings["radius"] = 0.1

    Path("in/more.jpg").mkdir()
    ended = batch("in", "--json", meddle=meddle)
    assert [fields["output"] for fields in ended.objects] == [None, None, "c.adv.png"]
    assert str(error) in ended.objects[0]["error"]
    assert "Passed over 1 subfolder" in ended.err
    assert ended.err.endswith("3 photos: 1 reached, 1 missed, 1 failed.\n")
    assert ended.status == 2


def test_an_error_that_every_photo_would_meet_ends_the_command_once(batch):
    def meddle(picture, settings):
        raise advnoise.InputError("The model has no gradients.")

    for ended in (batch("in", "--json", meddle=meddle), batch("in", "--json", "-t", "nine")):
        assert (ended.status, ended.out, ended.err.count("Error")) == (2, "", 1)


@pytest.mark.parametrize(("taken", "output"), [("a.adv.png", None), ("f-a.adv.png", "a.adv.png")])
def test_a_name_that_is_taken_during_the_run_is_not_overwritten(batch, taken, output, monkeypatch):
    def meddle(picture, settings):
        if picture.width == 32:
            Path(taken).write_text("theirs")

    monkeypatch.setattr("advnoise.reports.figures.draw", lambda *_: Figure((1, 1)))
    ended = batch("in", "--report", "f.png", "--json", meddle=meddle)
    assert Path(taken).read_text() == "theirs"
    assert [fields["output"] for fields in ended.objects] == [output, "b.adv.png", "c.adv.png"]
    assert "--force" in ended.objects[0]["error"]
    assert (ended.status, "2 reached, 0 missed, 1 failed" in ended.err) == (2, True)


def test_classify_labels_compare_and_check(run):
    assert (
        run("classify", COFFEE, "--model", "ResNet-18", "--json").objects[0]["label"] == "espresso"
    )
    assert [fields["index"] for fields in run("labels", "Crane", "--json").objects] == [134, 517]
    assert "goldfish" in run("labels", "goldfsh").err
    compared = run("compare", COFFEE, "-t", "espresso", "--threshold", 0.1, "--model", RESNET18)
    assert (compared.status, len(compared.out.splitlines())) == (0, 8)
    checked = run("check", COFFEE, "-t", "goldfish", "--model", RESNET18)
    assert checked.status == 1
    assert "JPEG 75" in checked.out


@pytest.mark.parametrize("arguments", [["--help"], ["attack", "--help"], ["labels", "fish"]])
def test_quick_commands_do_not_load_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "advnoise", *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "advnoise.cli" in ended.stderr
    assert "torch" not in ended.stderr
    assert "gradio" not in ended.stderr


def test_sticker_writes_a_png_and_a_pdf_and_keeps_them(run):
    asked = "sticker", "-t", "1", "--model", "digits", "--size", 0.7, "--iterations", 40
    ended = run(*asked, "-o", "one.png", "-o", "one.pdf", "--json")
    (fields,) = ended.objects
    assert (ended.status, fields["outputs"]) == (0, ["one.png", "one.pdf"])
    assert fields["success_rate"] > fields["control_rate"]
    assert Image.open("one.png").mode == "RGBA"
    assert Path("one.pdf").read_bytes().startswith(b"%PDF")
    for name, cause in ("one.png", "--force"), ("one.jpg", "use .png"):
        refused = run(*asked, "-o", name)
        assert (refused.status, cause in refused.err) == (2, True)


def test_a_sticker_no_better_than_noise_is_not_written(run):
    ended = run("sticker", "-t", "8", "--model", "digits-robust", "--size", 0.05, "--iterations", 1)
    assert (ended.status, list(Path().iterdir())) == (1, [])


def test_a_command_ends_with_its_status_and_nothing_on_standard_error():
    words = "check", CAT, "--target", "3", "--model", "digits"
    ended = subprocess.run(
        [sys.executable, "-m", "advnoise", *words], capture_output=True, text=True
    )
    assert (ended.returncode, ended.stderr) == (1, "")
    assert "does not hold" in ended.stdout and "OpenCV" in ended.stdout
