"""Watching a model's layers at work, and exchanging them."""

import copy
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights


@dataclass(frozen=True)
class Call:
    layer: nn.Module
    input: Tensor
    output: Tensor


def duplicate(module: nn.Module) -> nn.Module:
    # Pruning and weight norm keep a computed weight, which `deepcopy` refuses as it is.
    computed = {
        id(value): value.detach().clone()
        for layer in module.modules()
        for value in vars(layer).values()
        if isinstance(value, Tensor) and not value.is_leaf
    }
    return copy.deepcopy(module, computed)


def trace(module: nn.Module, sample: Tensor) -> list[Call]:
    """Every call of a layer from a tensor to a tensor, in the order in which they finish."""
    calls = []

    def note(layer: nn.Module, inputs: tuple[object, ...], output: object) -> None:
        if inputs and isinstance(inputs[0], Tensor) and isinstance(output, Tensor):
            calls.append(Call(layer, inputs[0], output))

    hooks = [layer.register_forward_hook(note) for layer in module.modules()]
    try:
        with torch.no_grad():
            module(sample.clone())
    finally:
        for hook in hooks:
            hook.remove()
    return calls


def swap(module: nn.Module, replacement: Callable[[nn.Module], nn.Module | None]) -> None:
    """Exchange each layer for which `replacement` gives another."""
    for name, child in list(module.named_children()):
        if (new := replacement(child)) is not None:
            setattr(module, name, new)
        else:
            swap(child, replacement)


def fold_batch_norms(module: nn.Module, calls: list[Call]) -> None:
    """Merge each batch norm into the convolution that feeds it."""
    uses = Counter(call.layer for call in calls)
    readers = Counter(id(call.input) for call in calls if not list(call.layer.children()))
    sources = {id(call.output): call.layer for call in calls if type(call.layer) is nn.Conv2d}
    remains: dict[nn.Module, nn.Module] = {}
    for call in calls:
        norm, conv = call.layer, sources.get(id(call.input))
        if conv is None or uses[conv] > 1 or uses[norm] > 1 or readers[id(call.input)] > 1:
            continue
        if type(norm) in (nn.BatchNorm2d, BatchNormAct2d) and norm.running_mean is not None:
            _fold(conv, norm)
            remains[norm] = getattr(norm, "act", nn.Identity())
    swap(module, remains.get)


def _fold(conv: nn.Conv2d, norm: Any) -> None:
    conv.weight, conv.bias = fuse_conv_bn_weights(
        conv.weight,
        conv.bias,
        norm.running_mean,
        norm.running_var,
        norm.eps,
        norm.weight,
        norm.bias,
    )
    conv.requires_grad_(False)
