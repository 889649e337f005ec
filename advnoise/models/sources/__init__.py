"""Where models come from: timm, `transformers`, CLIP, a checkpoint, or the user's own script."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    LocalEntryNotFoundError,
    RemoteEntryNotFoundError,
)

from advnoise.errors import InputError, first_line


@contextmanager
def fetching(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the Hub's client, the OS and each library raise their own types
        raise InputError(_explained(name, error)) from error


def _explained(name: str, error: BaseException) -> str:
    """A message for a failed download. The Hub's error may be anywhere in the chain of causes."""
    causes = list(_chain(error))
    statuses = {cause.response.status_code for cause in causes if isinstance(cause, HfHubHTTPError)}
    if any(isinstance(cause, GatedRepoError) for cause in causes):
        return f'"{name}" is gated. Accept its terms on huggingface.co, and run `hf auth login`.'
    if any(isinstance(cause, RemoteEntryNotFoundError) for cause in causes):
        return f'"{name}" is on the Hub, but lacks a file that it needs. ({first_line(error)})'
    if statuses & {401, 403, 404}:
        return (
            f'"{name}" was not found on the Hub, or you have no access to it. Check the spelling; '
            "for a private or gated model, run `hf auth login`."
        )
    return (
        f'The weights of "{name}" could not be downloaded or read. ({first_line(error)})'
        + " The first use of a model needs a connection to huggingface.co."
        * any(isinstance(cause, LocalEntryNotFoundError | ConnectionError) for cause in causes)
    )


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
