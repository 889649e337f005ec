"""Meta tensors have no values, so a step that would make a GPU wait fails on them."""

import itertools

import pytest
import torch

from advnoise.attacks import GRADIENT_ATTACKS
from advnoise.attacks.bpda import SmoothKinks
from advnoise.attacks.objectives import Goal
from advnoise.attacks.problem import Problem, draws_of
from advnoise.attacks.run import Run
from advnoise.attacks.threat_models import L2, FilledL2, Linf
from advnoise.methods import METHODS
from tests.evaluation.support import network


@pytest.mark.parametrize("kind", [L2, FilledL2, Linf])
@pytest.mark.parametrize("name", [name for name in GRADIENT_ATTACKS if name != "cw"])
def test_a_step_stays_on_its_device_and_reads_no_value(name, kind):
    module, pictures = network().to("meta"), torch.empty(3, 1, 28, 28, device="meta")
    named = torch.empty(3, 10, dtype=torch.bool, device="meta")
    forward = draws_of(module, 2)
    problem = Problem(
        forward, Goal(~named, named, False, 0.5), kind(pictures, 1), torch.Generator()
    )
    settings = METHODS[name].checked(False, {})
    settings.pop("radius", None)
    run = Run(GRADIENT_ATTACKS[name](problem, **settings), torch.arange(3))
    with SmoothKinks():
        margins = [iterate.margin for iterate in itertools.islice(run, 2)]
    assert margins and all(margin.is_meta and margin.shape == (3,) for margin in margins)
