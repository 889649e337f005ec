"""What comes after the network must not make it look more robust than it is."""

import functools
import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.functional import pad

import advnoise
from tests.evaluation.support import Wrapped, classifier, network, pixels, some_digits

PAIRS, EPS = some_digits(16), 0.07


def outcomes(module, eps=EPS, pairs=PAIRS):
    found = advnoise.evaluate(pairs, classifier(module, None), eps)
    return [record.stands(eps) for record in found.records]


@functools.cache
def bare():
    found = outcomes(network())
    assert 3 <= sum(found) <= 13  # so that a wrong figure can show, either way
    return found


def padded(value):
    return lambda logits: pad(logits, (0, 2), value=value)


KEEPING_THE_CLASS = st.one_of(
    st.floats(-1e4, 1e4).map(lambda shift: lambda logits: logits + shift),
    st.floats(-6, 6).map(lambda power: lambda logits: logits * 10**power),
)
PADDINGS = [-1e9, -math.inf, torch.finfo(torch.float32).min]
LAST_STEPS = [nn.Identity(), nn.Softmax(1), nn.LogSoftmax(1)]


@settings(max_examples=12, derandomize=True, database=None, deadline=None)
@given(KEEPING_THE_CLASS, st.sampled_from([None, *PADDINGS]), st.sampled_from(LAST_STEPS))
def test_whatever_keeps_the_top_class_keeps_the_figure(change, padding, last):
    def ending(logits):
        return last(change(logits) if padding is None else padded(padding)(change(logits)))

    assert outcomes(Wrapped(after=ending)) == bare()


@pytest.mark.parametrize("ending", [*map(padded, PADDINGS), lambda logits: logits + 1e6])
def test_huge_logits_hide_no_example(ending, tmp_path):
    module = Wrapped(after=ending)
    found = advnoise.evaluate(PAIRS[:8], classifier(module, None), 0.25)
    assert (found.clean_accuracy, found.robust_accuracy, found.notes) == (1, {0.25: 0}, {})
    for path, (_, label) in zip(found.save_examples(tmp_path), PAIRS, strict=False):
        logits = module(pixels(path))[0]
        assert logits.max() > logits[label]


@pytest.mark.parametrize("padding", PADDINGS)
def test_unused_classes_cost_no_more_passes(padding):
    def passes(ending):
        seen = []
        outcomes(Wrapped(after=lambda logits: seen.append(1) or ending(logits)))
        return len(seen)

    assert passes(padded(padding)) < 1.2 * passes(nn.Identity())


def bent(logits):
    """The top class's lead falls wherever it should rise, as in Chen et al. 2022."""
    leading = logits.topk(2)
    lead = -leading.values.diff()
    attractor = (lead / 4).floor() * 4 + 2
    return logits.scatter_add(1, leading.indices[:, :1], 1.9 * (attractor - lead))


@pytest.mark.parametrize(
    "ending",
    [
        bent,
        lambda logits: logits + (bent(logits) - logits).detach(),
        lambda logits: torch.tensor(bent(logits.detach()).numpy()),
    ],
    ids=["with its gradient", "with the network's gradient", "outside torch"],
)
def test_scores_that_are_bent_to_mislead_give_the_bare_networks_figure(ending):
    pairs, module = some_digits(30), Wrapped(after=ending, name="digits-robust")
    assert outcomes(module, 0.35, pairs) == outcomes(network("digits-robust"), 0.35, pairs)


@pytest.mark.parametrize("answer", [math.nan, math.inf, -math.inf, 0.0])
def test_no_answer_under_attack_is_no_right_answer(answer, tmp_path):
    known = torch.cat([pixels(picture) for picture, _ in PAIRS[:4]])

    class Detector(Wrapped):
        def forward(self, batch):
            clean = (batch[:, None] == known).flatten(2).all(2).any(1, keepdim=True)
            return self.network(batch).where(clean, answer)

    found = advnoise.evaluate(PAIRS[:4], classifier(Detector()), 1 / 255)
    assert (found.clean_accuracy, found.robust_accuracy) == (1, {1 / 255: 0})
    assert {record.fooled_as for record in found.records} == {"no answer"}
    assert "For 4 photos" in found.notes["no_answer"]
    assert "NaN" in found.save(tmp_path / "report.html").read_text("utf-8")


def test_a_tie_is_not_a_vote_for_class_0():
    def unsure(logits):
        return logits * (logits.softmax(1).amax(1, keepdim=True) > 0.999)

    zeros = [(picture, 0) for picture, _ in some_digits(100)[::10]]
    sure = sum(bool(unsure(network()(pixels(picture))).any()) for picture, _ in zeros)
    found = advnoise.evaluate(zeros, classifier(Wrapped(after=unsure)), 0.25)
    assert 0 < found.right(0) == sure < 10 and found.right(0.25) == 0


def noisy(logits):
    return logits + 0.01 * torch.randn_like(logits)


@pytest.mark.parametrize("place", [1, 2, 5])
@pytest.mark.parametrize("cut", [torch.detach, lambda inner: torch.tensor(inner.numpy())])
def test_gradients_go_around_a_cut_in_the_middle(place, cut):
    class Cut(Wrapped):
        def forward(self, batch):
            return self.network[place:](cut(self.network[:place](batch)))

    assert outcomes(Cut()) == bare()


def test_square_runs_on_a_random_model_that_has_no_gradient_at_all():
    class Opaque(nn.Module):
        def forward(self, batch):
            brightness = batch.detach().numpy().mean((1, 2, 3))
            return noisy(torch.tensor(np.stack([0.56 - brightness, brightness - 0.56], 1)) * 100)

    grey = torch.full((1, 28, 28), 128, dtype=torch.uint8)
    found = advnoise.evaluate([(grey, 0)] * 6, classifier(Opaque(), None), 0.1)
    assert found.random and found.broken_by("square") == 6


def test_masked_classes_do_not_hide_that_a_model_is_random():
    assert classifier(Wrapped(after=lambda logits: padded(-1e9)(noisy(logits))), None).random


def test_a_rounded_softmax_is_no_defence():
    module = Wrapped(after=lambda logits: (logits / 5).softmax(1).round(decimals=2))
    found = outcomes(module)
    assert all(stands <= expected for stands, expected in zip(found, bare(), strict=True))
    assert sum(found) >= sum(bare()) - 2  # rounding makes ties


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_16_bit_module_is_judged_in_its_own_precision(dtype, tmp_path):
    module = network().to(dtype)
    found = advnoise.evaluate(PAIRS, classifier(module), EPS)
    assert found.right(EPS) == pytest.approx(sum(bare()), abs=1)
    broken = [record for record in found.records if record.example]
    for path, record in zip(found.save_examples(tmp_path), broken, strict=True):
        logits = module(pixels(path).to(dtype))[0]
        assert (logits >= logits[record.label_index]).sum() > 1
