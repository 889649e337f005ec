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
    "advnoise.studies.boundary.run",
    "advnoise.studies.check",
    "advnoise.studies.comparisons",
    "advnoise.studies.evaluation.result",
    "advnoise.studies.evaluation.run",
    "advnoise.studies.stickers.result",
    "advnoise.studies.stickers.run",
    "advnoise.ui",
]


from advnoise.api import attack, classify, stream
from advnoise.errors import InputError
from advnoise.images.photo import load_photo
from advnoise.models.black_box import BlackBox
from advnoise.models.classifier import Classifier
from advnoise.models.loading import load_model
from advnoise.search.result import Result, Step
from advnoise.studies.boundary.run import Boundary, boundary
from advnoise.studies.check import check
from advnoise.studies.comparisons import compare, price_of_confidence
from advnoise.studies.evaluation.result import Evaluation
from advnoise.studies.evaluation.run import evaluate
from advnoise.studies.stickers.result import Sticker
from advnoise.studies.stickers.run import sticker
from advnoise.ui import launch

__all__ = [
    "BlackBox",
    "Boundary",
    "Classifier",
    "Evaluation",
    "InputError",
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
    "price_of_confidence",
    "sticker",
    "stream",
]
