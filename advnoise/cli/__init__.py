"""The `advnoise` command. Torch is imported only once there is work for it."""

__lazy_modules__ = ["advnoise.models.conversion"]

import io
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import advnoise
from advnoise.cli import options, paths
from advnoise.cli.attack import attack
from advnoise.cli.evaluate import evaluate
from advnoise.cli.sticker import sticker
from advnoise.errors import InputError
from advnoise.images.photo import read_photo
from advnoise.labels import Labels
from advnoise.models.catalogue import DEFAULT_MODEL, known_labels
from advnoise.models.conversion import noting_conversion
from advnoise.reports import tables
from advnoise.reports.records import AS_SAVED
from advnoise.reports.sentences import percent, summary

cli = typer.Typer(
    help="Invisible noise that makes an image classifier see the class you name.",
    epilog="Exit status: 0 reached, 1 not reached, 2 bad input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cli.command()(attack)
cli.command()(evaluate)
cli.command()(sticker)


@cli.command()
@options.with_model
def classify(
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    model: options.Model = DEFAULT_MODEL,
    as_json: options.Json = False,
) -> None:
    """Show the five classes that the model finds most probable."""
    status = 0
    for photo in paths.photos_in(photos):
        try:
            loaded = read_photo(photo)
        except InputError as error:
            options.print_photo_error(photo, error, as_json)
            status = options.BAD_INPUT
            continue
        classifier = noting_conversion(options.load(model), loaded)
        try:
            top = advnoise.classify(loaded, classifier)
        except InputError as error:
            options.print_photo_error(photo, InputError(f'"{photo.name}" failed. {error}'), as_json)
            status = options.BAD_INPUT
            continue
        if as_json:
            first = {"label": top[0].label, "label_index": top[0].index}
            rest = {"probability": top[0].probability, "predictions": [asdict(p) for p in top]}
            options.print_json({"photo": str(photo), **first, **rest, "caveat": classifier.caveat})
        else:
            typer.echo(photo)
            for p in top:
                name = p.description.removesuffix(f" ({p.index})")
                typer.echo(f"  {percent(p.probability):>6}  {name} ({p.index})")
            options.print_caveats([classifier.caveat])
    raise typer.Exit(status)


@cli.command()
@options.with_model
def compare(
    photo: Path,
    target: options.Target = None,
    true_label: options.TrueLabel = None,
    threshold: options.Threshold = None,
    model: options.Model = DEFAULT_MODEL,
    as_json: options.Json = False,
) -> None:
    """Run every method at its defaults on one photo and goal. Writes no files."""
    picture = read_photo(photo)
    headings = tables.outcome_headings(_labels_of(model).aim(target, true_label))
    widths, reached = (15, 7, 32, len(headings[2]), 6, 10, 7), False
    results = advnoise.compare(picture, target, model, threshold, true_label=true_label)
    for number, result in enumerate(results):
        reached |= result.success
        if as_json:
            options.print_json({"photo": str(photo), **result.to_dict(), "output": None})
            continue
        if number == 0:
            options.print_row(("Method", *headings), widths)
        options.print_row((result.options.method, *tables.outcome_row(result)), widths)
    if not as_json:
        options.print_caveats(result.ending.caveats)
    raise typer.Exit(0 if reached else options.NOT_REACHED)


@cli.command()
@options.with_model
def check(
    picture: Path,
    target: options.Target = None,
    true_label: options.TrueLabel = None,
    original: Annotated[Path | None, typer.Option(help="The photo without noise.")] = None,
    other_models: Annotated[
        bool, typer.Option("--other-models", help="Also ask the other models in the app's menu.")
    ] = False,
    model: options.Model = DEFAULT_MODEL,
    as_json: options.Json = False,
) -> None:
    """Show what JPEG, resizing and filters do to a result.

    Needs --target, --true-label or --original.
    """
    noisy = advnoise.load_photo(picture)
    findings = advnoise.check(noisy, target, original, model, other_models, true_label=true_label)
    if as_json:
        rows = [asdict(finding) for finding in findings]
        options.print_json({"photo": str(picture), **rows[0], "findings": rows})
    else:
        typer.echo(summary(findings))
        aim = _labels_of(model).aim(target, true_label)
        table = [tables.finding_headings(aim), *tables.finding_rows(findings)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for row in table:
            options.print_row(row, widths)
    options.print_caveats(member.caveat for member in advnoise.load_model(model).members)
    held = all(finding.holds for finding in findings if finding.group == AS_SAVED)
    raise typer.Exit(0 if held else options.NOT_REACHED)


@cli.command()
@options.with_model
def labels(
    word: Annotated[list[str] | None, typer.Argument(help="Only names with this.")] = None,
    model: options.Model = DEFAULT_MODEL,
    as_json: options.Json = False,
) -> None:
    """List the model's classes, or search them and their groups, the best match first."""
    known = _labels_of(model)
    wanted = " ".join(word or [])
    found = known.search(wanted, near_misses=False) or [
        known.resolve(wanted) or known.unknown(wanted)  # raises, naming the cause or the nearest
    ]
    if named := known.find(wanted):
        found[1:1] = map(known.one, named.indices)
    for classes in dict.fromkeys(found):
        index, text = classes.index, known.describe(classes)
        if as_json:
            members = {"indices": classes.indices} if index is None else {}
            options.print_json({"index": index, "label": classes.name, **members})
        elif index is None:
            typer.echo(f"{'':4}  {text}")
        else:
            typer.echo(f"{index:4}  {', '.join([text, *known.synonyms(index)])}")


@cli.command()
@options.with_model
def app(
    model: options.Model = DEFAULT_MODEL,
    host: Annotated[str | None, typer.Option(help="Where to listen. Default: 127.0.0.1.")] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="0 for any. Default: the first free from 7860."),
    ] = None,
) -> None:
    """Start the app, with --model added to its menu."""
    advnoise.launch(model, host=host, port=port)


def _labels_of(model: options.Model) -> Labels:
    return known_labels(model) or advnoise.load_model(model).labels


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Escape a name that the terminal cannot spell.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        cli(prog_name="advnoise")
    except (InputError, OSError) as error:
        options.print_error(error)
        sys.exit(options.BAD_INPUT)
