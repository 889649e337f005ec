"""Measure both digit models' accuracy at every budget of the app's slider.

    python scripts/digit_curves.py

Run it after training them again, or after a change to `evaluate`'s attacks.
"""

import hashlib
import json

import advnoise
from advnoise.evaluation.schedule import REVISION
from advnoise.models import mnist
from advnoise.models.sources import digits
from advnoise.reports.defence import BUDGETS


def main() -> None:
    models = {}
    for name in digits.NAMES:
        evaluation = advnoise.evaluate("digits", model=name, eps=BUDGETS)
        print(f"{name}\n{evaluation!r}")
        models[name] = {
            "sha256": hashlib.sha256((mnist.FOLDER / f"{name}.pt").read_bytes()).hexdigest(),
            "right": {budget: evaluation.right(budget) for budget in BUDGETS},
        }
    stored = {"attack_revision": REVISION, "digits": len(evaluation.records), "models": models}
    mnist.CURVES.write_text(json.dumps(stored, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
