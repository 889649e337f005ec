"""Logits that an objective can take differences of."""

import math

import torch
from torch import Tensor

MASKED = torch.finfo(torch.float32).min
"""Stands for a logit of −inf, with which no difference could be taken."""


def bounded(logits: Tensor) -> Tensor:
    """In at least 32 bits. A masked class gets a finite logit, and +inf is no answer."""
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return logits.nan_to_num(math.nan, posinf=math.nan, neginf=MASKED)


def paired(logits: Tensor) -> Tensor:
    """A single logit is the second class's lead over the first."""
    return torch.nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
