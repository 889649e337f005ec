import pytest
import torch

from advnoise.attacks import square_moves as squares

SHAPES = [(4, 3, 32, 32), (4, 1, 28, 28), (4, 3, 9, 20), (4, 1, 4, 4)]


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def test_the_square_shrinks_on_the_papers_schedule():
    sides = [squares.side(query / 10_000, 224, 224) for query in (0, 10, 11, 51, 9999)]
    assert sides == [200, 200, 142, 100, 9]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_linf_move_changes_one_square_and_stays_on_a_corner(shape, generator):
    noise = squares.linf_start(shape, 8, generator)
    for side in (3, 2, 1, 1, 1):
        moved = squares.linf_move(noise, side, 8, generator)
        assert (moved.abs() == 8).all()
        for changed in (moved != noise).any(1):
            places = changed.nonzero()
            assert (places.amax(0) - places.amin(0) < side).all()
        noise = moved


@pytest.mark.parametrize("shape", SHAPES)
def test_l2_proposals_use_the_whole_budget(shape, generator):
    noise = squares.l2_start(shape, 5, generator)
    assert noise.flatten(1).norm(dim=1).tolist() == pytest.approx([5] * 4)
    for progress in (0, 0.1, 1):
        clipped = noise.clamp(-0.05, 0.05)
        noise = squares.l2_move(clipped, squares.side(progress, *shape[2:]), 5, generator)
        assert noise.flatten(1).norm(dim=1).tolist() == pytest.approx([5] * 4, rel=1e-4)
