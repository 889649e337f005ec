"""The attacks, on batches of tensors. They know nothing of files, labels or messages.

A method is a generator. It takes a `Problem` and its settings, in the papers' units, and yields an
`Iterate` after each step. It only proposes: its caller runs it with `Run`, and verifies.
"""

from collections.abc import Callable

from advnoise.attacks import cw, deepfool, fgsm, gradient_ascent, minimal, pgd
from advnoise.attacks.problem import Steps

GRADIENT_ATTACKS: dict[str, Callable[..., Steps]] = {
    "minimal": minimal.minimal,
    "gradient-ascent": gradient_ascent.gradient_ascent,
    "cw": cw.cw,
    "pgd": pgd.pgd,
    "deepfool": deepfool.deepfool,
    "fgsm": fgsm.fgsm,
    "pgd-linf": pgd.pgd,
}
