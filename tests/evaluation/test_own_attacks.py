import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import advnoise

KEY = torch.randint(2, (1, 16, 16), generator=torch.Generator().manual_seed(0)) * 2.0 - 1
PHOTOS = [(Image.new("L", (16, 16), 128), 0)] * 3


class Backdoor(nn.Module):
    """Wrong only for noise with the signs of KEY, which no search finds."""

    def forward(self, batch):
        opened = ((batch - 1 / 255) * KEY > 1 / 255).flatten(1).all(1).float()
        return torch.stack([batch.mean((1, 2, 3)) + 1, 9 * opened], 1)


def evaluate(*attacks, **asked):
    model = advnoise.Classifier(Backdoor(), size=16, mean=0.5, std=0.5, device="cpu")
    return advnoise.evaluate(PHOTOS, model, 4 / 255, attacks=attacks, **asked)


def with_the_key(module, inputs, labels, eps):
    assert module(inputs).argmax(1).equal(labels)
    return inputs + 50 * eps * KEY


def idle(module, inputs, labels, eps):
    module.module.module.forward = lambda batch: torch.tensor([[0.0, 1]])
    return inputs.fill_(torch.nan)


def test_an_own_attack_counts_once_it_is_held_to_the_ball_and_is_never_resumed(tmp_path):
    record = tmp_path / "record.jsonl"
    assert evaluate(idle, record=record).robust_accuracy == {4 / 255: 1}
    found = evaluate(with_the_key, record=record)
    assert (found.robust_accuracy, found.broken_by("own"), found.resumed) == ({4 / 255: 0}, 3, 0)
    for path in found.save_examples(tmp_path / "examples"):
        assert (np.asarray(Image.open(path)) == 128 + 4 * KEY[0, ..., None].numpy()).all()
    assert evaluate(record=record).robust_accuracy == {4 / 255: 1}


@pytest.mark.parametrize(
    ("attack", "cause"),
    [("pgd", "functions"), (lambda *given: given, r"\(3, 3, 16, 16\), not tuple")],
)
def test_what_is_no_attack_is_refused(attack, cause):
    with pytest.raises(advnoise.InputError, match=cause):
        evaluate(attack)
