"""A frozen copy of a torch module, as people write, compile and prune them."""

import contextlib

from torch import nn

from advnoise.errors import InputError
from advnoise.models.accelerate.layers import duplicate, swap


def frozen_copy(module: nn.Module) -> nn.Module:
    """In float32 and eval mode, without what `torch.compile` and `DataParallel` wrap around it."""
    try:
        holder = nn.Sequential(duplicate(module))
    except Exception as error:
        raise InputError(
            f"The module cannot be copied ({error}). Keep what is not torch outside it, "
            'or use advnoise.BlackBox with the method "square".'
        ) from error
    swap(holder, _unwrapped)
    with contextlib.suppress(NotImplementedError):  # an exported program has one mode only
        holder.eval()
    for parameter in holder.float().parameters():
        parameter.requires_grad = False
    return holder[0]


def _unwrapped(layer: nn.Module) -> nn.Module | None:
    parallel = isinstance(layer, nn.DataParallel | nn.parallel.DistributedDataParallel)
    inner = dict(layer.named_children()).get("module" if parallel else "_orig_mod")
    if inner is None:
        return None
    deeper = _unwrapped(inner)
    return inner if deeper is None else deeper
