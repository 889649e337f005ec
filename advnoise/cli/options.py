"""Options and ways of printing that the commands share."""

import inspect
import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from advnoise.methods import settings_by_name
from advnoise.options import RULES, flag

NOT_REACHED, BAD_INPUT = 1, 2

Model = Annotated[str, typer.Option("--model", help="A timm model name.")]
Target = Annotated[
    str | None,
    typer.Option(
        "--target", "-t", help="A class, or a group such as dog. Default: any other class."
    ),
]
TrueLabel = Annotated[
    str | None,
    typer.Option(help="Without a target: the class or group to leave. Default: the model's."),
]
Threshold = Annotated[float | None, typer.Option(help=RULES["threshold"].help)]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command a flag for each option and each method's settings, as its **keywords."""
    signature = inspect.signature(command)
    *parameters, _ = signature.parameters.values()
    parameters += [_parameter(name, rule.type, rule.help) for name, rule in RULES.items()]
    for name, uses in settings_by_name().items():
        texts = {setting.help for setting in uses.values()}
        defaults = ", ".join(f"{method} {setting.default:g}" for method, setting in uses.items())
        meaning = texts.pop() if len(texts) == 1 else "Its meaning depends on the method."
        kind = int if all(setting.whole for setting in uses.values()) else float
        help = f"{meaning} Defaults: {defaults}."
        parameters.append(_parameter(name, kind, help, panel="Method settings"))
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(command)["__signature__"] = signature.replace(parameters=parameters)
    return command


def _parameter(name: str, kind: Any, help: str, panel: str | None = None) -> inspect.Parameter:
    annotation = Annotated[kind | None, typer.Option(flag(name), help=help, rich_help_panel=panel)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def print_json(fields: dict[str, Any]) -> None:
    typer.echo(json.dumps(fields))


def print_row(cells: Sequence[str], widths: Sequence[int]) -> None:
    padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
    typer.echo("  ".join(padded).rstrip())


def complain(error: Exception) -> None:
    typer.echo(f"Error: {error}", err=True)


def complain_of(photo: object, error: Exception, as_json: bool) -> None:
    """One bad photo among several: say so, and keep to one JSON object a photo."""
    complain(error)
    if as_json:
        print_json({"photo": str(photo), "success": False, "error": str(error), "output": None})
