"""Skips the random initialisation of parameters that pretrained weights will replace."""

from typing import Any

from torch import nn
from torch.overrides import TorchFunctionMode

_FILLS = {"uniform_", "normal_", "kaiming_uniform_", "kaiming_normal_", "trunc_normal_", "erfinv_"}


class SkipInit(TorchFunctionMode):
    """Applies to this thread only. Buffers are still initialised, as a checkpoint may lack them."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__name__", "") in _FILLS:
            tensor = args[0] if args else kwargs["tensor"]
            if isinstance(tensor, nn.Parameter):
                tensor.detach().zero_()
                return tensor
        return func(*args, **kwargs)
