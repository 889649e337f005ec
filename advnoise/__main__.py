"""The command as a process of its own."""

__lazy_modules__ = ["advnoise.cli", "advnoise.models.catalogue"]

import atexit
import os
import sys

from advnoise.cli import main
from advnoise.models.catalogue import is_script


def run() -> None:
    """Python takes two seconds to tear torch down, so the process leaves before that.

    Every line is flushed as it is printed. A user's script may hold open files, and so gets
    the ordinary exit.
    """
    statuses: list[int] = []
    atexit.register(lambda: statuses and os._exit(statuses[0]))  # first in, so it runs last
    try:
        main()
    except SystemExit as end:
        if isinstance(end.code, int) and not any(map(is_script, sys.argv)):
            statuses.append(end.code)
        raise


if __name__ == "__main__":
    run()
