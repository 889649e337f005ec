"""The Square attack's random proposals (Andriushchenko et al. 2020), for a batch.

Call them within `with generator.device`, so that the tensors that they make are on it.
"""

import bisect
import functools
import math

import torch
from torch import Generator, Tensor

HALVINGS = (0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)
"""The shares of a run after which the square's area is halved."""
FIRST_AREA = 0.8
PERIODS, PERIODS_SIDE = (4, 14), 256
"""Of gratings, in pixels, on pictures with at most that short side."""
TILES = 5
"""Along each side of the L2 start."""


def side(progress: float, height: int, width: int, first_area: float = FIRST_AREA) -> int:
    """The square's side when `progress`, from 0 to 1, of the queries are spent."""
    area = first_area * height * width / 2 ** bisect.bisect_left(HALVINGS, progress)
    return max(1, min(round(math.sqrt(area)), height - 1, width - 1))


def linf_start(shape: tuple[int, ...], eps: float, generator: Generator) -> Tensor:
    """Vertical stripes of ±eps."""
    count, channels, _, width = shape
    return (eps * _signs((count, channels, 1, width), generator)).expand(shape).clone()


def linf_move(noise: Tensor, side: int, eps: float, generator: Generator) -> Tensor:
    """One square of each picture set to ±eps in each channel, never to what it was."""
    window = _windows(noise, side, generator)
    before = noise.flatten(2).gather(2, window)
    colour = eps * _signs((*noise.shape[:2], 1), generator)
    unchanged = (before * colour > 0).flatten(1).all(1)
    colour = torch.where(unchanged[:, None, None], -colour, colour)
    return noise.flatten(2).scatter(2, window, colour.expand_as(window)).view_as(noise)


def gratings(shape: tuple[int, ...], eps: float, generator: Generator) -> Tensor:
    """Grey stripes of ±eps, at any angle and phase."""
    count, _, height, width = shape
    period, angle, phase = torch.rand(3, count, 1, 1, 1, generator=generator)
    period, angle = PERIODS[0] * (PERIODS[1] / PERIODS[0]) ** period, math.pi * angle
    period *= max(min(height, width) / PERIODS_SIDE, 1)
    along = torch.arange(height)[:, None] * angle.sin() + torch.arange(width) * angle.cos()
    return torch.where((along / period + phase) % 1 < 0.5, eps, -eps).expand(shape)


def l2_start(shape: tuple[int, ...], eps: float, generator: Generator) -> Tensor:
    """A grid of bumps with random signs, of norm eps."""
    count, channels, height, width = shape
    tile = max(1, min(height, width) // TILES)
    down, across = height // tile, width // tile
    tiles = _bumps(count * down * across, channels, tile, generator)
    grid = tiles.view(count, down, across, channels, tile, tile).permute(0, 3, 1, 4, 2, 5)
    noise = torch.zeros(shape)
    top, left = height % tile // 2, width % tile // 2
    noise[..., top : top + down * tile, left : left + across * tile] = grid.flatten(4).flatten(2, 3)
    return eps * _unit(noise.flatten(1)).view(shape)


def l2_move(noise: Tensor, side: int, eps: float, generator: Generator) -> Tensor:
    """Two squares of each picture emptied, and the first refilled up to a norm of eps."""
    count, channels, height, width = noise.shape
    side = min(max(side, 3) | 1, height, width)
    filled, emptied = (_windows(noise, side, generator) for _ in range(2))
    flat = noise.flatten(2)
    pattern = _unit(_bumps(count, channels, side, generator) + _unit(flat.gather(2, filled)))
    rest = flat.scatter(2, filled, 0).scatter_(2, emptied, 0)
    kept = rest.square().sum(2, keepdim=True)
    freed = flat.square().sum(2, keepdim=True) - kept
    # Each channel keeps its own share of the budget, and they split what clipping left unused.
    unused = eps**2 - flat.square().sum((1, 2), keepdim=True)
    room = (freed + unused / channels).clamp(min=0)
    return rest.scatter_(2, filled, pattern * room.sqrt()).view_as(noise)


def _signs(shape: tuple[int, ...], generator: Generator) -> Tensor:
    return torch.randint(2, shape, generator=generator) * 2.0 - 1


def _unit(rows: Tensor) -> Tensor:
    return torch.nn.functional.normalize(rows, dim=-1)


def _windows(noise: Tensor, side: int, generator: Generator) -> Tensor:
    """For each picture and channel, the flat indices of one square at a random place."""
    count, channels, height, width = noise.shape
    top = torch.randint(height - side + 1, (count, 1, 1), generator=generator)
    left = torch.randint(width - side + 1, (count, 1, 1), generator=generator)
    square = (torch.arange(side)[:, None] * width + torch.arange(side)).flatten()
    return (top * width + left + square).expand(-1, channels, -1)


def _bumps(count: int, channels: int, side: int, generator: Generator) -> Tensor:
    """Flat squares of norm 1, each upright or on its side, with a random sign in each channel."""
    turned = torch.randint(2, (count, 1), generator=generator)
    return _dipoles(side, generator.device)[turned] * _signs((count, channels, 1), generator)


@functools.lru_cache(32)
def _dipoles(side: int, device: torch.device) -> Tensor:
    """The paper's pattern, a peak beside a trough, and its transpose."""

    def peak(rows: int) -> Tensor:
        down, across = ((torch.arange(n) - n // 2).abs() for n in (rows, side))
        heights = (1 / torch.arange(side, 0, -1) ** 2).cumsum(0).flip(0)
        return _unit(heights[torch.maximum(down[:, None], across)].flatten()).view(rows, side)

    dipole = torch.cat([peak(side // 2), -peak(side - side // 2)])
    return _unit(torch.stack([dipole, dipole.T]).flatten(1)).to(device)
