"""Frozen copies of a user's module, which may be compiled, pruned or still in training."""

import contextlib

import torch
from torch import Tensor, nn

from advnoise.errors import InputError
from advnoise.models.accelerate.layers import duplicate, swap
from advnoise.models.torch_internals import COMPILED_MODULE


def frozen_copy(module: nn.Module) -> nn.Module:
    """In eval mode, without what `torch.compile` and `DataParallel` wrap around it."""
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
    for parameter in holder.parameters():
        parameter.requires_grad = False
    return holder[0]


class Original:
    """The user's own module, which may be trained or altered after it was copied."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module
        self._layout = self._current_layout()

    def differs_from(self, copy: nn.Module) -> bool:
        """Compare the weights' values, since an update through `.data` leaves no other trace."""
        own, copied = tensors(self.module), tensors(copy)
        if self._current_layout() != self._layout or len(own) != len(copied):
            return True
        return not all(now.to(then).equal(then) for now, then in zip(own, copied, strict=True))

    def _current_layout(self) -> list[object]:
        layers = [(layer, plain_attributes(layer)) for layer in self.module.modules()]
        return [*layers, *(tensor.dtype for tensor in tensors(self.module))]


def tensors(module: nn.Module) -> list[Tensor]:
    return [each.detach().to_dense() for each in (*module.parameters(), *module.buffers())]


def plain_attributes(layer: nn.Module) -> list[tuple[str, object]]:
    """The layer's numbers and strings, except `training`: a copy is always in eval mode."""
    return [
        (name, value)
        for name, value in sorted(vars(layer).items())
        if isinstance(value, int | float | str) and name != "training"
    ]


class InOwnPrecision(nn.Module):
    """Takes and gives float32 around a module in 16 bits."""

    def __init__(self, module: nn.Module, dtype: torch.dtype) -> None:
        super().__init__()
        self.module, self.dtype = module, dtype

    def forward(self, batch: Tensor) -> Tensor:
        return self.module(batch.to(self.dtype)).float()


def half_precision(module: nn.Module) -> torch.dtype | None:
    dtypes = {parameter.dtype for parameter in module.parameters()}
    return dtypes.pop() if dtypes in ({torch.float16}, {torch.bfloat16}) else None


def _unwrapped(layer: nn.Module) -> nn.Module | None:
    parallel = isinstance(layer, nn.DataParallel | nn.parallel.DistributedDataParallel)
    inner = dict(layer.named_children()).get("module" if parallel else COMPILED_MODULE)
    if inner is None:
        return None
    deeper = _unwrapped(inner)
    return inner if deeper is None else deeper
