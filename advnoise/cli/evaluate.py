"""`advnoise evaluate`."""

__lazy_modules__ = [
    "advnoise.evaluation.result",
    "advnoise.evaluation.run",
    "advnoise.evaluation.wording",
]

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from advnoise.cli import options, paths
from advnoise.errors import InputError
from advnoise.evaluation.result import Evaluation
from advnoise.evaluation.run import run
from advnoise.evaluation.settings import EvaluationSettings, check_report_name, spelled
from advnoise.evaluation.wording import UPPER_BOUND
from advnoise.images.files import as_path, same_name


@options.with_model
def evaluate(
    folder: Annotated[
        str, typer.Argument(help='With a subfolder for each class; or "digits", to try it.')
    ],
    eps: Annotated[
        list[str], typer.Option(help="The noise's limit, such as 4/255. Repeat it for a curve.")
    ],
    model: options.Model,
    norm: Annotated[str, typer.Option(help="linf or l2.")] = "linf",
    seed: Annotated[int, typer.Option(help="For the attacks' random choices.")] = 0,
    report: Annotated[Path | None, typer.Option(help="Write a report, .html.")] = None,
    save_examples: Annotated[
        Path | None, typer.Option(help="A folder for the pictures that fooled the model.")
    ] = None,
    force: options.Force = False,
    fail_under: Annotated[
        float | None, typer.Option(help="Exit with 1 if a robust accuracy is under this share.")
    ] = None,
    record: Annotated[
        Path | None, typer.Option(help="Keep the record here. Default: in the cache, until done.")
    ] = None,
    cluster: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure a model's accuracy on a folder of photos, clean and under attack."""
    settings = EvaluationSettings.checked(eps, norm, seed)
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise InputError(f"--fail-under is a share from 0 to 1, such as 0.4, not {fail_under:g}.")
    if report:
        check_report_name(report := as_path(report))
        paths.check_folder(report.parent)
        paths.check_free(report, (), force)
        if record and same_name(report, as_path(record)):
            raise InputError("The report and the record cannot have the same name.")
    if save_examples:
        _check_examples(as_path(save_examples), as_path(folder), force)

    evaluation = run(folder, model, settings, cluster, record)
    evaluation = replace(evaluation, repeat=_command(folder, model, settings))
    _show(evaluation, as_json)
    if report:
        typer.echo(f"Saved the report as {evaluation.save(report)}", err=True)
    if save_examples:
        saved = evaluation.save_examples(save_examples)
        typer.echo(f"Saved {len(saved)} examples in {save_examples}", err=True)
    if record is None:  # only now, so that a failure to save costs no work
        evaluation.journal.remove()
    unread = len(evaluation.unreadable)  # nothing shows that they are robust
    least = evaluation.right(settings.eps[-1]) / (len(evaluation.records) + unread)
    if fail_under is not None and least < fail_under:
        counting = f" with {unread} unreadable counted as wrong" * bool(unread)
        typer.echo(f"Robust accuracy is {least:.4g}{counting}, under {fail_under:g}.", err=True)
        raise typer.Exit(options.NOT_REACHED)


def _check_examples(examples: Path, data: Path, force: bool) -> None:
    if data.is_dir() and examples.resolve().is_relative_to(data.resolve()):
        raise InputError(f'"{examples}" is within the data. Save the examples elsewhere.')
    paths.check_folder(examples, create=True)
    if not force and any(examples.rglob("*.png")):
        raise InputError(f'"{examples}" has pictures in it. Add --force to write among them.')


def _command(folder: str, model: options.Model, settings: EvaluationSettings) -> str:
    words = ["--model", model] if isinstance(model, str) else [*model.source]
    words += [word for eps in settings.eps for word in ("--eps", spelled(eps))]
    words += ["--norm", settings.norm, "--seed", str(settings.seed)]
    return shlex.join(["advnoise", "evaluate", folder, *words])


def _show(evaluation: Evaluation, as_json: bool) -> None:

    for file in evaluation.unreadable:
        line = f"Unreadable: {file.photo}: {file.cause}"
        typer.echo("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), err=True)
    if as_json:
        options.print_json(evaluation.to_dict())
    else:
        counts = [f"{len(evaluation.records)} photos"]
        counts += [f"{len(evaluation.unreadable)} unreadable"] * bool(evaluation.unreadable)
        counts += [f"{evaluation.resumed} from an earlier run"] * bool(evaluation.resumed)
        typer.echo(f"{evaluation.model}: {', '.join(counts)}\n{evaluation!r}\n{UPPER_BOUND}")
    for note in evaluation.notes.values():
        typer.echo(f"Warning: {note}", err=True)
