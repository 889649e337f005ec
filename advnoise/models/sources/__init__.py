"""Where models come from: timm, `transformers`, CLIP, a checkpoint, or the user's own script."""

from collections.abc import Iterator
from contextlib import contextmanager

from advnoise.errors import InputError


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]


@contextmanager
def fetching(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the Hub's client, the file system and each library have their own
        raise InputError(
            f'The weights of "{name}" could not be downloaded or read. '
            f"The first use of a model needs a connection to huggingface.co. ({first_line(error)})"
        ) from error
