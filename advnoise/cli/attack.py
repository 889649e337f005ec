"""`advnoise attack`."""

import itertools
import signal
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import advnoise
from advnoise.cli import options, paths
from advnoise.errors import InputError
from advnoise.images.examples import FIRST_EXAMPLE
from advnoise.images.files import NameTaken
from advnoise.images.formats import format_of
from advnoise.images.photo import Photo, read_photo
from advnoise.models.catalogue import DEFAULT_MODEL, known_labels
from advnoise.options import Options
from advnoise.search.result import Result, Step


@options.with_run_options
def attack(
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    target: options.Target = None,
    true_label: options.TrueLabel = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="A file or a folder. Default: ./NAME.adv.png."),
    ] = None,
    force: options.Force = False,
    report: Annotated[Path | None, typer.Option(help="Also write a figure, .png or .pdf.")] = None,
    model: options.Model = DEFAULT_MODEL,
    as_json: options.Json = False,
    **asked: Any,
) -> None:
    """Add noise to photos until the model sees the target, and save the verified files."""
    if output and paths.names_a_file(output):
        asked["format"] = asked["format"] or format_of(Path(output))
    # Validate as much as possible before the slow import of torch.
    run = Options.checked(target is not None, **asked)
    if labels := known_labels(model):
        labels.aim(target, true_label)
    inputs = paths.photos_in(photos, skip_results=True)
    outputs = paths.destinations(inputs, output, run.format)
    figures = paths.figure_destinations(outputs, report)

    def start(picture: Photo, **more: Any) -> Iterator[Step]:
        return advnoise.stream(picture, target, model=model, true_label=true_label, **asked, **more)

    counts = {"reached": 0, "missed": 0, "failed": 0}
    interrupted = False
    for photo, path, figure in zip(inputs, outputs, figures, strict=True):
        try:
            for wanted in filter(None, (path, figure)):
                paths.check_free(wanted, inputs, force)
            picture = read_photo(photo)
        except (InputError, OSError) as error:
            options.print_photo_error(photo, error, as_json)
            counts["failed"] += 1
            continue
        options.load(model)  # outside the try, so that a failed load ends the command
        try:
            result, interrupted = _run_with_progress(
                partial(start, picture), photo.name, run.iterations
            )
        except Exception as error:
            if _fails_on_any_photo(start, error):
                raise
            options.print_photo_error(photo, _photo_error(photo, error), as_json)
            counts["failed"] += 1
            continue
        if result:
            counts[_save_and_report(result, photo, path, figure, force, as_json)] += 1
        if interrupted:
            break

    if len(inputs) > 1:
        summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
        left = len(inputs) - sum(counts.values())
        summary += f", {left} not run" if left else ""
        typer.echo(f"{len(inputs)} photos: {summary}.", err=as_json)
    if interrupted:
        raise typer.Exit(options.INTERRUPTED)
    if counts["failed"]:
        raise typer.Exit(options.BAD_INPUT)
    raise typer.Exit(options.NOT_REACHED if counts["missed"] else 0)


def _fails_on_any_photo(start: Callable[[Photo], Iterator[Step]], error: Exception) -> bool:
    """Whether an example photo gives the same error, which puts the fault in model or options."""
    try:
        list(itertools.islice(start(FIRST_EXAMPLE), 2))
    except Exception as again:
        return repr(again) == repr(error)
    return False


def _photo_error(photo: Path, error: Exception) -> InputError:
    if isinstance(error, NameTaken):
        return InputError(f"{error} {paths.FORCE_HINT}")
    cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return InputError(f'"{photo.name}" failed. {cause}')


def _run_with_progress(
    start: Callable[..., Iterator[Step]], name: str, length: int
) -> tuple[Result | None, bool]:
    """The outcome, and whether Ctrl-C was pressed.

    Once a picture is verified, the first press lets the run verify its better ones and end.
    """
    result, stopping = None, False

    def interrupt(*_: object) -> None:
        nonlocal stopping
        if stopping or result is None:
            raise KeyboardInterrupt
        stopping = True

    steps, hidden = start(stop=lambda: stopping), not sys.stderr.isatty()
    usual = signal.signal(signal.SIGINT, interrupt)
    try:
        with typer.progressbar(
            steps, length, name, hidden=hidden, file=sys.stderr, item_show_func=_progress, width=24
        ) as bar:
            for step in bar:
                result = step.result
    except KeyboardInterrupt:
        stopping = True
    finally:
        signal.signal(signal.SIGINT, usual)
    return result, stopping


def _progress(step: Step | None) -> str:
    return f"p {step.probability:.3f}  L2 {step.l2:.2f}" if step else ""


def _save_and_report(
    result: Result, photo: Path, path: Path, figure: Path | None, force: bool, as_json: bool
) -> str:
    """Save and print one result. Returns "reached", "missed" or "failed"."""
    saved, problem = None, {}
    try:
        if result.success:
            saved = str(result.save(path, overwrite=force))
            if figure:
                result.save_figure(figure, overwrite=force)
    except Exception as error:
        failure = _photo_error(photo, error)
        if saved is None:
            options.print_photo_error(photo, failure, as_json)
            return "failed"
        options.print_error(failure)  # only the figure is missing, so the result is still reported
        problem = {"error": str(failure)}
    if as_json:
        options.print_json({"photo": str(photo), **result.to_dict(), "output": saved, **problem})
    else:
        typer.echo(f"{photo}: {result.message}" + (f" Saved as {saved}" if saved else ""))
    return "failed" if problem else "reached" if result.success else "missed"
