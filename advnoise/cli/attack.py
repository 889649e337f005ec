"""`advnoise attack`."""

import inspect
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import advnoise
from advnoise.cli import options, paths
from advnoise.errors import InputError
from advnoise.images import files
from advnoise.methods import DEFAULT_METHOD, METHODS, settings_by_name
from advnoise.methods.settings import SEED
from advnoise.models.catalogue import DEFAULT_MODEL, known_labels
from advnoise.options import make_options
from advnoise.search.result import Result

INTERRUPTED = 130


def attack(
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    target: options.Target = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", help="A file or a folder. Default: ./NAME.adv.png."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite existing output.")] = False,
    report: Annotated[Path | None, typer.Option(help="Also write a figure, .png or .pdf.")] = None,
    method: Annotated[str, typer.Option(help=f"One of {', '.join(METHODS)}.")] = DEFAULT_METHOD,
    model: options.Model = DEFAULT_MODEL,
    threshold: options.Threshold = None,
    keep_going: Annotated[
        bool, typer.Option("--keep-going", help="Use all iterations; keep the most confident.")
    ] = False,
    survive: Annotated[
        bool, typer.Option("--survive", help="Also hold through JPEG 90, JPEG 75 and half size.")
    ] = False,
    format: Annotated[
        str | None, typer.Option(help="png or jpeg. Default: by the output's suffix.")
    ] = None,
    seed: Annotated[int, typer.Option(help=SEED.help)] = 0,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Add noise to photos until the model sees the target, and save the verified files."""
    if format is None and paths.names_a_file(output):
        format = "jpeg" if str(output).lower().endswith(files.JPEG_SUFFIXES) else "png"
    settings |= {"method": method, "threshold": threshold, "keep_going": keep_going}
    settings |= {"survive": survive, "format": format, "seed": seed}
    # All that can be refused without torch is refused before it loads.
    plan = make_options(target is not None, **settings)
    if labels := known_labels(model):
        labels.resolve(target)
    inputs = paths.photos_in(photos, skip_results=True)
    outputs = paths.destinations(inputs, output, plan.format)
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
        steps = advnoise.stream(picture, target, model=model, **settings)
        result, interrupted = _watch(steps, photo.name, plan.iterations)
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


def _add_setting_flags() -> None:
    """Give `attack` a flag for each setting that some method declares, in place of **settings."""
    signature = inspect.signature(attack)
    *parameters, _ = signature.parameters.values()
    for name, uses in settings_by_name().items():
        texts = {setting.help for setting in uses.values()}
        defaults = ", ".join(f"{method} {setting.default:g}" for method, setting in uses.items())
        meaning = texts.pop() if len(texts) == 1 else "Its meaning depends on the method."
        kind: Any = int if all(setting.whole for setting in uses.values()) else float
        flag = typer.Option(
            f"--{name.replace('_', '-')}",
            help=f"{meaning} Defaults: {defaults}.",
            rich_help_panel="Method settings",
        )
        annotation: Any = Annotated[kind | None, flag]
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, keyword, default=None, annotation=annotation))
        attack.__annotations__[name] = annotation
    vars(attack)["__signature__"] = signature.replace(parameters=parameters)


_add_setting_flags()
