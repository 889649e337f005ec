import json
import re
import shlex
from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

import advnoise
from advnoise import InputError
from advnoise.cli import cli
from tests.evaluation.support import classifier, folder_of, network, some_digits


def evaluate(*words):
    arguments = ["evaluate", *map(str, words), "--model", "digits"]
    return CliRunner().invoke(cli, arguments, catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    return folder_of(some_digits(10), tmp_path / "my digits")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text.append(data)


def test_the_shipped_digits_need_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = json.loads(evaluate("digits", "--eps", "0", "--json").stdout)
    assert (found["photos"], found["clean_accuracy"]) == (300, 296 / 300)


def test_a_run_gives_a_table_examples_and_a_report_that_repeats_it(folder, tmp_path, cache):
    report, examples = tmp_path / "report.html", tmp_path / "examples"
    (folder / "3" / "bad\x1b[2J.png").write_bytes(b"")
    run = evaluate(folder, "--eps", "77/255", "--report", report, "--save-examples", examples)
    assert run.exit_code == 0 and not list(cache.iterdir())
    assert "10 photos, 1 unreadable" in run.stdout and "upper bound" in run.stdout
    assert re.search(r"77/255 +0.0% +0.0% – 27.8% +0 of 10", run.stdout)
    assert r"bad\x1b[2J.png" in run.stderr
    saved = json.loads(evaluate(examples, "--eps", "0", "--json").stdout)
    assert (saved["photos"], saved["clean_accuracy"]) == (10, 0)
    repeat = next(text for text in Page(report).text if text.startswith("advnoise evaluate"))
    assert CliRunner().invoke(cli, shlex.split(repeat)[1:]).stdout == run.stdout


@pytest.mark.parametrize(("eps", "status"), [("0", 0), ("0.3", 1)])
def test_fail_under_sets_the_exit_status(folder, eps, status):
    assert evaluate(folder, "--eps", "0", "--eps", eps, "--fail-under", 1).exit_code == status


def test_unreadable_photos_do_not_pass_fail_under(folder):
    for path in sorted(folder.rglob("*.png"))[1:]:
        path.write_bytes(b"not a picture")
    run = evaluate(folder, "--eps", "0", "--fail-under", 0.5)
    assert run.exit_code == 1 and "0.1 with 9 unreadable counted as wrong" in run.stderr


def test_bad_destinations_are_refused_before_the_work(folder, tmp_path, cache):
    (tmp_path / "taken.html").write_text("mine")
    for flags, cause in [
        (["--report", tmp_path / "taken.html"], "--force"),
        (["--report", tmp_path / "report.pdf"], "use .html"),
        (["--report", tmp_path / "missing" / "report.html"], "Cannot write"),
        (["--save-examples", folder, "--force"], "within the data"),
        (["--save-examples", tmp_path], "--force"),
        (["--report", tmp_path / "a.html", "--record", tmp_path / "A.html"], "same name"),
        (["--fail-under", 40], "from 0 to 1"),
    ]:
        with pytest.raises(InputError, match=cause):
            evaluate(folder, "--eps", "0.3", *flags)
    assert not cache.exists()


def test_the_report_is_self_contained_and_names_stay_text(tmp_path):
    names = [f'<script>alert("{n}")</script> ${{{{ 7 }}}}$' for n in range(10)]
    model = classifier(network(), names).changed(name="<iframe>")
    page = Page(advnoise.evaluate(some_digits(10), model, 0.3).save(tmp_path / "report.html"))
    tags = [tag for tag, _ in page.tags]
    assert not {"script", "iframe", "link"} & {*tags} and set(names) <= set(page.text)
    assert (tags.count("svg"), tags.count("img")) == (1, 18)
    links = [v for _, named in page.tags for k, v in named.items() if k.endswith(("src", "href"))]
    assert all(link.startswith(("data:image/png", "#")) for link in links)
