"""All that we use of torch beyond its documented interface."""

from operator import attrgetter
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

__all__ = ["COMPILED_MODULE", "OPERATORS", "TorchDispatchMode", "operator"]

COMPILED_MODULE = "_orig_mod"
"""The child under which `torch.compile` keeps a module."""
OPERATORS = {
    "has bfloat16": "mkldnn._is_mkldnn_bf16_supported",
    "pack linear": "mkldnn._reorder_linear_weight",
    "linear": "mkldnn._linear_pointwise",
    "pack convolution": "mkldnn._reorder_convolution_weight",
    "convolution": "mkldnn._convolution_pointwise",
    "pack transposed": "mkldnn._reorder_convolution_transpose_weight",
    "transposed": "mkldnn._convolution_transpose_pointwise",
    "pack int8": "onednn.qconv_prepack",
    "int8 convolution": "onednn.qconv2d_pointwise",
}


def operator(name: str) -> Any:
    """Look an operator up lazily. Only some builds have it, and others skip that acceleration."""
    return attrgetter(OPERATORS[name])(torch.ops).default
