"""Where a model looks: Grad-CAM (Selvaraju et al. 2017, arXiv 1610.02391)."""

import math

import numpy as np
import torch
from matplotlib import colormaps
from PIL import Image
from torch import Tensor, nn

from advnoise.errors import InputError
from advnoise.images.preview import reduced
from advnoise.models.accelerate.layers import duplicate
from advnoise.models.classifier import Classifier


@torch.inference_mode(False)
@torch.enable_grad()
def grad_cam(classifier: Classifier, picture: Image.Image, index: int) -> np.ndarray:
    """The evidence for a class over the model's square, from 0 to 1.

    It uses the last feature map that the class depends on. For a transformer that is the
    normalised input of the last block, since later patch tokens no longer reach the class token.
    """
    if not classifier.differentiable:
        raise InputError(f"{classifier.name} has no gradients for Grad-CAM to use.")
    module = duplicate(classifier.module)  # hooks on a shared model would see other runs
    height, width = classifier.preprocess.input_size[1:]
    features: list[Tensor] = []

    def note(layer: nn.Module, _: object, output: object) -> None:
        if isinstance(output, Tensor) and output.requires_grad:
            tokens = output.ndim == 3 and isinstance(layer, nn.LayerNorm)
            if tokens or output.ndim == 4:
                rows, columns = _grid(output).shape[1:]
                if rows > 1 and abs(columns - rows * width / height) <= 1:  # not attention's heads
                    features.append(output)

    for layer in module.modules():
        layer.register_forward_hook(note)
    batch = classifier.preprocess(picture)[None].to(classifier.device).requires_grad_()
    logits = module(batch.clone())[0]
    # Of two classes only the difference counts, and with a single output one of them is constant.
    score = logits[index] - logits[1 - index] if len(logits) == 2 else logits[index]
    for feature in reversed(features):
        (gradient,) = torch.autograd.grad(score, feature, retain_graph=True, allow_unused=True)
        if gradient is not None and _grid(gradient).any():
            weights = _grid(gradient).mean((1, 2), keepdim=True)
            heat = (weights * _grid(feature.detach())).sum(0).relu()
            return (heat / heat.max().clamp(min=1e-30)).cpu().numpy()
    raise InputError(f"{classifier.name} has no feature map for Grad-CAM to use.")


def _grid(feature: Tensor) -> Tensor:
    """As channels × rows × columns."""
    if feature.ndim == 3:
        side = math.isqrt(feature.shape[1])
        return feature[0, -side * side :].T.unflatten(1, (side, side))
    if feature.shape[2] == feature.shape[1] != feature.shape[3]:  # channels come last
        return feature[0].permute(2, 0, 1)
    return feature[0]


def heat_map(classifier: Classifier, picture: Image.Image, index: int) -> Image.Image:
    """A preview of the picture with its Grad-CAM laid over the square that the model sees."""
    small = reduced(picture)
    shrink = small.width / picture.width
    left, top, right, bottom = (round(v * shrink) for v in classifier.preprocess.box(picture.size))
    heat = Image.fromarray(grad_cam(classifier, picture, index))
    heat = heat.resize((right - left, bottom - top), Image.Resampling.BICUBIC)
    colours = Image.fromarray(colormaps["turbo"](np.asarray(heat), bytes=True)[..., :3])
    small.paste(Image.blend(small.crop((left, top, right, bottom)), colours, 0.5), (left, top))
    return small
