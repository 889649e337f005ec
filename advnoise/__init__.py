"""Invisible noise that makes an image classifier see the class you name.

>>> import advnoise
>>> advnoise.attack("cat.jpg", target="goldfish").save("goldfish.png")
"""

# torch and Gradio take seconds to import, and `advnoise --help` needs neither.
__lazy_modules__ = [
    "advnoise.api",
    "advnoise.images.photo",
    "advnoise.models.black_box",
    "advnoise.models.classifier",
    "advnoise.models.loading",
    "advnoise.search.result",
    "advnoise.explain.boundary.run",
    "advnoise.explain.check",
    "advnoise.explain.comparisons",
    "advnoise.evaluation.result",
    "advnoise.evaluation.run",
    "advnoise.stickers.result",
    "advnoise.stickers.run",
    "advnoise.tensors.run",
    "advnoise.ui",
]


from advnoise.api import attack, classify, stream
from advnoise.errors import InputError
from advnoise.evaluation.result import Evaluation
from advnoise.evaluation.run import evaluate
from advnoise.explain.boundary.run import Boundary, boundary
from advnoise.explain.check import check
from advnoise.explain.comparisons import compare, price_of_confidence
from advnoise.images.photo import load_photo
from advnoise.models.black_box import BlackBox
from advnoise.models.classifier import Classifier
from advnoise.models.loading import load_model
from advnoise.search.result import Result, Step
from advnoise.stickers.result import Sticker
from advnoise.stickers.run import sticker
from advnoise.tensors.run import Perturbed, perturb
from advnoise.ui import launch

__all__ = [
    "BlackBox",
    "Boundary",
    "Classifier",
    "Evaluation",
    "InputError",
    "Perturbed",
    "Result",
    "Step",
    "Sticker",
    "attack",
    "boundary",
    "check",
    "classify",
    "compare",
    "evaluate",
    "launch",
    "load_model",
    "load_photo",
    "perturb",
    "price_of_confidence",
    "sticker",
    "stream",
]
