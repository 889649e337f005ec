"""CLIP (Radford et al. 2021, arXiv 2103.00020) as a classifier among texts."""

__lazy_modules__ = ["open_clip"]

import contextlib
import hashlib
import json
from collections.abc import Sequence
from typing import Any, Self

import huggingface_hub
import numpy as np
import open_clip
import torch
from torch import Tensor, nn

from advnoise.errors import InputError
from advnoise.images.files import whole_file
from advnoise.labels import Aim, Labels
from advnoise.labels.phrases import Phrases, imagenet_phrases
from advnoise.models.catalogue import CLIP, CLIP_REPOSITORY
from advnoise.models.classifier import Classifier, Names, labels_for
from advnoise.models.sources import fetching
from advnoise.models.sources.skip_init import SkipInit

PROMPT = "a photo of {}"
TEXTS_AT_ONCE = 100


def load(labels: Names = None, device: str | None = None) -> Classifier:
    phrases = imagenet_phrases() if labels is None else _phrases(labels)
    with fetching(CLIP), SkipInit():
        model: Any = open_clip.create_model(f"hf-hub:{CLIP_REPOSITORY}", require_pretrained=True)
    return Clip(model, open_clip.tokenize, phrases, device)


def _phrases(names: Any) -> Phrases:
    return Phrases.checked(labels_for(names, len(names)).names)


class Clip(Classifier):
    """Its classes are its labels and, during a run, the phrase that the run aims at."""

    def __init__(self, model: Any, tokenize: Any, labels: Phrases, device: str | None) -> None:
        tower, model.visual = model.visual, None
        config = {
            key: tower.preprocess_cfg[key] for key in ("size", "mean", "std", "interpolation")
        }
        # As a classifier, the bare tower has an output for each number of the embedding.
        self._tower = Classifier(tower, crop_pct=1, **config, name=CLIP, device=device).fixed()
        vars(self).update(vars(self._tower))
        self._texts = _Texts(model, tokenize)
        vars(self).update(self._among(labels))

    def relabelled(self, names: Names) -> Self:
        return self.changed(**self._among(_phrases(names)))

    def knowing(self, aim: Aim) -> Classifier:
        if aim.true_label and aim.true_label.index == len(self.labels):
            raise InputError(
                f'"{aim.true_label.name}" is none of CLIP\'s labels, so it cannot be left.'
            )
        phrase = aim.target
        if phrase is None or phrase.index != len(self.labels):
            return self
        texts = torch.cat([self._embeddings, self._texts([phrase.name]).to(self.device)])
        return self.changed(
            labels=Labels([*self.labels.names, phrase.name]),
            caveat=self.caveat.replace("among", "among the phrase and"),
            module=_Similarity(self._tower.module, texts),
        )

    def fast(self, shape: Sequence[int] | None = None) -> nn.Module:
        return _Similarity(self._tower.fast(shape), self._embeddings)

    def _among(self, labels: Phrases) -> dict[str, Any]:
        texts = self._texts.cached(labels.names).to(self.device)
        return {
            "labels": labels,
            "caveat": f"Probabilities are among {labels.origin}.",
            "module": _Similarity(self._tower.module, texts),
        }

    @property
    def _embeddings(self) -> Tensor:
        return self.module.get_buffer("texts")


class _Similarity(nn.Module):
    def __init__(self, tower: nn.Module, texts: Tensor) -> None:
        super().__init__()
        self.tower = tower
        self.texts = nn.Buffer(texts)

    def forward(self, batch: Tensor) -> Tensor:
        return nn.functional.normalize(self.tower(batch)) @ self.texts.T


class _Texts:
    """Text embeddings times CLIP's logit scale: a dot product with a picture's gives a logit."""

    def __init__(self, model: Any, tokenize: Any) -> None:
        self._model, self._tokenize = model.eval().requires_grad_(False), tokenize

    @torch.inference_mode(False)
    def __call__(self, texts: Sequence[str]) -> Tensor:
        tokens = self._tokenize([PROMPT.format(text) for text in texts])
        ends = tokens.argmax(1)  # the end mark is the highest token
        if (full := ends == tokens.shape[1] - 1).any():
            text = texts[int(full.nonzero()[0])]
            raise InputError(f'"{text[:40]}…" is too long for CLIP, which reads about 70 words.')
        order = ends.argsort()
        parts = [self._encode(tokens[rows], ends[rows]) for rows in order.split(TEXTS_AT_ONCE)]
        embeddings = nn.functional.normalize(torch.cat(parts)[order.argsort()])
        return self._model.logit_scale.exp() * embeddings

    def cached(self, texts: Sequence[str]) -> Tensor:
        """Embeddings cached on disk, under a hash of the weights, the prompt and the texts."""
        weights = self._model.text_projection.sum().item()
        key = hashlib.sha256(json.dumps([f"{weights:.4g}", PROMPT, texts]).encode()).hexdigest()
        name = f"{key[:32]}.npy"
        with contextlib.suppress(OSError, ValueError, EOFError):
            return torch.from_numpy(np.load(huggingface_hub.cached_assets_path("advnoise") / name))
        embeddings = self(texts)
        with (
            contextlib.suppress(OSError, InputError),  # a read-only disk only costs time
            whole_file(huggingface_hub.cached_assets_path("advnoise") / name) as file,
        ):
            np.save(file, embeddings.numpy())
        return embeddings

    def _encode(self, tokens: Tensor, ends: Tensor) -> Tensor:
        """`encode_text` without the padding to 77 tokens, which no earlier token can see."""
        model, length = self._model, int(ends.max()) + 1
        states = model.token_embedding(tokens[:, :length]) + model.positional_embedding[:length]
        states = model.transformer(states, attn_mask=model.attn_mask[:length, :length])
        return model.ln_final(states[torch.arange(len(ends)), ends]) @ model.text_projection
