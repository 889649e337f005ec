"""Options and ways of printing that the commands share."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

import typer

NOT_REACHED, BAD_INPUT = 1, 2

Model = Annotated[str, typer.Option("--model", help="A timm model name.")]
Target = Annotated[
    str | None,
    typer.Option("--target", "-t", help="A class name or index. Leave out for any other class."),
]
Threshold = Annotated[
    float | None,
    typer.Option(help="The probability to reach. Default: 0.9 with a target, 0 without."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]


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
