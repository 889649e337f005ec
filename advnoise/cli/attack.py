"""`advnoise attack`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import advnoise
from advnoise.cli import options, paths
from advnoise.errors import InputError
from advnoise.images.formats import format_of
from advnoise.models.catalogue import DEFAULT_MODEL, known_labels
from advnoise.options import Options
from advnoise.search.result import Result

INTERRUPTED = 130


@options.with_run_options
def attack(
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    target: options.Target = None,
    true_label: options.TrueLabel = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="A file or a folder. Default: ./NAME.adv.png."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite existing output.")] = False,
    report: Annotated[Path | None, typer.Option(help="Also write a figure, .png or .pdf.")] = None,
    model: options.Model = DEFAULT_MODEL,
    as_json: options.Json = False,
    **asked: Any,
) -> None:
    """Add noise to photos until the model sees the target, and save the verified files."""
    if output and paths.names_a_file(output):
        asked["format"] = asked["format"] or format_of(Path(output))
    # All that can be refused without torch is refused before it loads.
    run = Options.checked(target is not None, **asked)
    if labels := known_labels(model):
        labels.aim(target, true_label)
    inputs = paths.photos_in(photos, skip_results=True)
    outputs = paths.destinations(inputs, output, run.format)
    figures = paths.figure_destinations(outputs, report)

    status = 0
    for photo, path, figure in zip(inputs, outputs, figures, strict=True):
        try:
            for wanted in filter(None, (path, figure)):
                paths.check_free(wanted, inputs, force)
            picture = advnoise.load_photo(photo)
        except InputError as error:
            options.complain_of(photo, error, as_json)
            status = options.BAD_INPUT
            continue
        steps = advnoise.stream(picture, target, model=model, true_label=true_label, **asked)
        result, interrupted = _watch(steps, photo.name, run.iterations)
        if result:
            _deliver(result, photo, path, figure, as_json)
        if interrupted or result is None:
            raise typer.Exit(INTERRUPTED)
        status = max(status, 0 if result.success else options.NOT_REACHED)
    raise typer.Exit(status)


def _watch(steps: Any, name: str, length: int) -> tuple[Result | None, bool]:
    """The outcome or, after Ctrl-C, the best verified result so far."""
    result = None
    hidden = not sys.stderr.isatty()
    try:
        with typer.progressbar(
            steps, length, name, hidden=hidden, file=sys.stderr, item_show_func=_progress, width=24
        ) as bar:
            for step in bar:
                result = step.result
    except KeyboardInterrupt:
        return result, True
    return result, False


def _progress(step: Any) -> str:
    return f"p {step.probability:.3f}  L2 {step.l2:.2f}" if step else ""


def _deliver(result: Result, photo: Path, path: Path, figure: Path | None, as_json: bool) -> None:
    saved = str(result.save(path)) if result.success else None
    if figure and result.success:
        result.save_figure(figure)
    if as_json:
        options.print_json({"photo": str(photo), **result.to_dict(), "output": saved})
    else:
        typer.echo(f"{photo}: {result.message}" + (f" Saved as {saved}" if saved else ""))
