"""Making a copy's layers follow `advnoise.attacks.smoothing`."""

from timm.layers import Attention
from torch import Tensor, nn

from advnoise.attacks.smoothing import SmoothReLU, current_smoothing

GRADE = 7.0
"""The last ReLU's smoothing over the first's. Faint noise moves late layers much further."""


def smoothable(layer: nn.Module) -> nn.Module | None:
    if type(layer) is Attention:
        layer.q_norm, layer.k_norm = (
            nn.Sequential(n, Damped()) for n in (layer.q_norm, layer.k_norm)
        )
    return SmoothReLU() if type(layer) is nn.ReLU else None


def grade(module: nn.Module) -> None:
    layers = [layer for layer in module.modules() if isinstance(layer, SmoothReLU)]
    for number, layer in enumerate(layers):
        layer.factor = GRADE ** ((number + 0.5) / len(layers) - 0.5)


class Damped(nn.Module):
    """Lets less gradient through attention's queries and keys, the most erratic path in a ViT."""

    def forward(self, batch: Tensor) -> Tensor:
        return batch.lerp(batch.detach(), 0.9 * current_smoothing() ** 0.5)
