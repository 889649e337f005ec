"""Options and ways of printing that the commands share."""

import gc
import inspect
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Annotated, Any

import typer

import advnoise
from advnoise.errors import InputError, UnknownClass
from advnoise.methods import settings_by_name
from advnoise.models.catalogue import DEFAULT_MODEL, is_script
from advnoise.options import RULES, flag
from advnoise.settings import Switch

NOT_REACHED, BAD_INPUT, INTERRUPTED = 1, 2, 130

_json_stream: ContextVar[Any] = ContextVar("json_stream", default=None)

Command = Callable[..., None]
Model = Any
"""What `with_model` hands to a command: a name, or a model that is loaded already."""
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
Force = Annotated[bool, typer.Option("--force", help="Overwrite existing output.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


def with_model(command: Command) -> Command:
    """Give a command --model and the flags that go with it, which together become its `model`."""
    names = (
        'A timm name, a Hub id, "clip", or FILE.py:NAME. Repeat it for several. '
        f"Default: {DEFAULT_MODEL}."
    )
    size_help = "The size that the weights were trained at: 112, or height and width as 96,128."
    has_own_size = "size" in inspect.signature(command).parameters
    added = [
        _parameter("model", list[str], names),
        _parameter("weights", Path, "A checkpoint for the architecture that --model names."),
        _parameter("labels", Path, "The names of the classes: one a line, CSV or JSON."),
        _parameter("input_size", str, size_help, also=() if has_own_size else ("--size",)),
        _parameter("mean", str, "The mean that they were trained with, such as 0.5,0.5,0.5."),
        _parameter("std", str, "The standard deviation that they were trained with."),
    ]

    def run(**rest: Any) -> None:
        source = tuple(_as_arguments({parameter.name: rest[parameter.name] for parameter in added}))
        model, weights, labels = map(rest.pop, ("model", "weights", "labels"))
        if weights and not model:
            raise InputError("Name the architecture that the weights are for, with --model.")
        first, *more = model or [DEFAULT_MODEL]
        numbers = {name: _numbers(name, rest.pop(name), float) for name in ("mean", "std")}
        numbers["size"] = _numbers("size", rest.pop("input_size"), int)
        given: dict[str, Any] = {"weights": weights, "labels": labels} | numbers
        if not (more or is_script(first) or any(value is not None for value in given.values())):
            return command(model=first, **rest)
        # What the user's own code prints is no part of the JSON.
        context = copy_context()
        context.run(_json_stream.set, sys.stdout)
        with redirect_stdout(sys.stderr if rest.get("as_json") else sys.stdout):
            loaded = load([first, *more], **given).changed(source=source)
            return context.run(command, model=loaded, **rest)

    return _with_signature(command, run, added)


def load(model: Model, **given: Any) -> Model:
    """Load a model with the garbage collector off. It would spend a second on torch's objects."""
    gc.disable()
    try:
        return advnoise.load_model(model, **given)
    finally:
        gc.enable()


def _as_arguments(given: dict[str, Any]) -> Iterator[str]:
    for name, values in given.items():
        for value in filter(None, values if isinstance(values, list) else [values]):
            yield from (flag(name), str(value))


def _numbers(name: str, text: str | None, kind: type) -> Any:
    """Parse one number, or several: 0.5,0.5,0.5 or [0.5, 0.5, 0.5]."""
    if text is None:
        return None
    try:
        first, *more = map(kind, text.strip("[]() ").split(","))
    except ValueError:
        raise InputError(
            f'The {name} is one number, or several with commas, not "{text}".'
        ) from None
    return (first, *more) if more else first


def with_run_options(command: Command) -> Command:
    """Give a command its model, and a flag for each option and setting as its **keywords."""
    added, levels = [], {}
    for name, rule in RULES.items():
        both_ways = isinstance(rule, Switch) and rule.default is None
        added.append(_parameter(name, rule.type, rule.help, both_ways=both_ways))
        for word, help in rule.levels.items() if isinstance(rule, Switch) else ():
            added.append(_parameter(f"{name}_{word}", bool, help))
            levels[f"{name}_{word}"] = name, word
    for name, uses in settings_by_name().items():
        texts = {setting.help for setting in uses.values()}
        defaults = ", ".join(f"{method} {setting.default:g}" for method, setting in uses.items())
        meaning = texts.pop() if len(texts) == 1 else "Its meaning depends on the method."
        kind = int if all(setting.whole for setting in uses.values()) else float
        help = f"{meaning} Defaults: {defaults}."
        added.append(_parameter(name, kind, help, panel="Method settings"))

    def run(**given: Any) -> None:
        chosen = dict(level for key, level in levels.items() if given.pop(key))
        command(**given | chosen)

    return with_model(_with_signature(command, run, added))


def _with_signature(command: Command, run: Command, added: list[inspect.Parameter]) -> Command:
    """Give `run` the name, help and parameters of `command`, plus `added`, for Typer to read."""
    signature, names = inspect.signature(command), {parameter.name for parameter in added}
    kept = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.name not in names and parameter.kind != parameter.VAR_KEYWORD
    ]
    kept = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in kept] + added
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in kept}
    vars(run)["__signature__"] = signature.replace(parameters=kept)
    return run


def _parameter(
    name: str,
    kind: Any,
    help: str,
    panel: str | None = None,
    both_ways: bool = False,
    also: Sequence[str] = (),
) -> inspect.Parameter:
    flags = f"{flag(name)}/{flag(f'no_{name}')}" if both_ways else flag(name)
    annotation = Annotated[
        kind | None, typer.Option(*also, flags, help=help, rich_help_panel=panel)
    ]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def print_json(fields: dict[str, Any]) -> None:
    typer.echo(json.dumps(fields), _json_stream.get())


def print_row(cells: Sequence[str], widths: Sequence[int]) -> None:
    padded = (cell.ljust(width) for cell, width in zip(cells, widths, strict=True))
    typer.echo("  ".join(padded).rstrip())


def print_caveats(caveats: Iterable[str]) -> None:
    """Print each distinct caveat, for output that has no message to carry them."""
    for caveat in dict.fromkeys(filter(None, caveats)):
        typer.echo(f"Note: {caveat}", err=True)


def print_error(error: Exception) -> None:
    hint = " See `advnoise labels`." * isinstance(error, UnknownClass)
    typer.echo(f"Error: {error}{hint}", err=True)


def print_photo_error(photo: object, error: Exception, as_json: bool) -> None:
    """Report one photo's error. With --json it also gets its line, like any other photo."""
    print_error(error)
    if as_json:
        print_json({"photo": str(photo), "success": False, "error": str(error), "output": None})
