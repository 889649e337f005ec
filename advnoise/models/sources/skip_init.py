"""Building a network without drawing the random weights that its own are about to replace."""

from typing import Any

from torch import nn
from torch.overrides import TorchFunctionMode

_FILLS = {"uniform_", "normal_", "kaiming_uniform_", "kaiming_normal_", "trunc_normal_", "erfinv_"}


class SkipInit(TorchFunctionMode):
    """Holds on this thread only. Buffers are filled as usual, since a file may not have them."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__name__", "") in _FILLS:
            tensor = args[0] if args else kwargs["tensor"]
            if isinstance(tensor, nn.Parameter):
                tensor.detach().zero_()
                return tensor
        return func(*args, **kwargs)
