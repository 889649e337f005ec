"""`advnoise sticker`."""

__lazy_modules__ = ["advnoise.stickers.run"]

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from advnoise.cli import options, paths
from advnoise.images.files import as_path
from advnoise.models.catalogue import known_labels
from advnoise.stickers.printing import advice
from advnoise.stickers.run import begin, finish
from advnoise.stickers.settings import (
    ITERATIONS,
    SIZE,
    WIDTH_CM,
    StickerSettings,
    check_name,
    target_of,
)


@options.with_model
def sticker(
    target: Annotated[str, typer.Option("--target", "-t", help="A class, or a group such as dog.")],
    model: options.Model,
    photos: Annotated[
        list[Path] | None,
        typer.Argument(help="Photos to train on, or folders of them. Default: the examples."),
    ] = None,
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            help="A .png or .pdf; repeat it for both. Default: TARGET.sticker.png.",
        ),
    ] = None,
    size: Annotated[float, typer.Option(help=SIZE.help)] = SIZE.default,
    iterations: Annotated[int, typer.Option(help="Gradient steps.")] = int(ITERATIONS.default),
    width_cm: Annotated[float, typer.Option(help=WIDTH_CM.help)] = WIDTH_CM.default,
    seed: Annotated[int, typer.Option(help="For the scenes' random choices.")] = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Make a round picture that turns any photo into the target, and measure how often it does."""
    settings = StickerSettings.checked(size, iterations, seed)
    WIDTH_CM.checked(width_cm)
    if labels := known_labels(model):
        target_of(labels, target)
    stem = "-".join(re.findall(r"\w+", target.lower()))[:50] or "target"
    outputs = list(dict.fromkeys(map(as_path, output or [Path(f"{stem}.sticker.png")])))
    for path in outputs:
        check_name(path)
        paths.check_folder(path.parent)
        paths.check_free(path, [as_path(photo) for photo in photos or ()], force)

    training = begin(target, model, settings, photos or None)
    steps, hidden = training.steps(), not sys.stderr.isatty()
    try:
        with typer.progressbar(steps, iterations, target, hidden=hidden, file=sys.stderr) as bar:
            for _ in bar:
                pass
    except KeyboardInterrupt:
        if not training.iteration:
            raise typer.Exit(options.INTERRUPTED) from None
        typer.echo("Stopped. Measuring the sticker so far.", err=True)
    made = finish(training)
    saved = [
        str(made.save(path, width_cm=width_cm, overwrite=force)) for path in outputs if made.works
    ]
    if as_json:
        options.print_json({**made.to_dict(), "success": made.works, "outputs": saved})
    elif saved:
        typer.echo(f"{made.message}\nSaved as {' and '.join(saved)}\n{advice(width_cm, size)}")
    else:
        typer.echo(f"{made.message} Nothing was saved. Try a larger --size, or more --iterations.")
    if training.iteration < iterations:
        raise typer.Exit(options.INTERRUPTED)
    raise typer.Exit(0 if made.works else options.NOT_REACHED)
