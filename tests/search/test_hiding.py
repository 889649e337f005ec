import torch
from torch.nn.functional import avg_pool2d

from advnoise.noise.texture import TextureMask


def random(*shape):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(0))


def test_a_hidden_step_keeps_its_length_and_favours_texture():
    pixels, step = random(3, 60, 120), random(60, 120, 3).permute(2, 0, 1) - 0.5
    pixels[:, :, :60] = 0.5
    hidden = TextureMask(pixels)(step)
    torch.testing.assert_close(hidden.norm(), step.norm())
    assert hidden[:, :, 70:].norm() > 3 * hidden[:, :, :50].norm()


def test_a_hidden_step_has_less_colour_and_hardly_any_in_broad_patches():
    def shares(noise):
        broad = avg_pool2d(noise, 20)
        return [(each - each.mean(0)).norm() / noise.norm() for each in (noise, 20 * broad)]

    step = random(3, 100, 100) - 0.5
    before, after = shares(step), shares(TextureMask(torch.full_like(step, 0.5))(step))
    assert after[0] < 0.6 * before[0]
    assert after[1] < 0.2 * before[1]
