"""Where models come from, with every recipe of the manual's page on them."""

import copy
import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import open_clip
import pytest
import safetensors.torch
import timm
import torch
import transformers
from PIL import Image
from torch import nn
from torchvision import models, transforms

import advnoise
from advnoise.cli import main
from advnoise.models import loading
from advnoise.models.sources import timm_models
from tests.support import ASSETS, CAT, RESNET18, grey, independent_probabilities, stock

PAGE = (ASSETS.parent / "docs" / "your-own-model.md").read_text("utf-8")
BLOCKS = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
OWN, SCRIPT, CHECKPOINT, HUB, CLIP, API, SEVERAL = BLOCKS
NORMALISE = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
SQUASH = transforms.Compose([transforms.Resize((224, 224)), transforms.ToTensor(), NORMALISE])


@pytest.fixture(scope="module")
def pets():
    """ResNet-18 with three of its classes."""
    module, weights = models.resnet18(num_classes=3).eval(), stock().state_dict()
    module.load_state_dict({k: v[[285, 207, 1]] if "fc" in k else v for k, v in weights.items()})
    return module.requires_grad_(False)


@pytest.fixture
def folder(pets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(loading, "_load", loading._load.__wrapped__)  # stand-ins are not kept
    Path("assets").mkdir()
    shutil.copy(CAT, "assets")
    torch.save(pets.state_dict(), "pets.pt")
    Path("pets.txt").write_bytes("\ufeffcat\r\ndog\r\nfish\r\n\r\n".encode())


def run(recipe):
    exec(recipe, names := {})
    return names


def command(line, monkeypatch):
    monkeypatch.setattr(sys, "argv", shlex.split(line))
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


def fish(module, path, transform=SQUASH):
    return module(transform(Image.open(path))[None]).softmax(1)[0, 2].item()


def test_a_module_with_its_transform(folder, pets):
    result = run(OWN)["result"]
    assert 0.9 <= fish(pets, result.save("out.png")) == pytest.approx(result.probability, abs=1e-4)


@pytest.mark.parametrize("name", ["model", "module"])
def test_a_script(name, folder, pets, monkeypatch, capsys):
    lines = [
        *OWN.splitlines()[:-1],
        'labels = ["cat", "dog", "fish"]',
        "module.register_forward_hook(lambda *_: print('called'))",
    ]
    Path("pets.py").write_text("\n".join(lines))
    assert command(SCRIPT.replace(":model", f":{name} --method pgd --json"), monkeypatch) == 0
    assert json.loads(capsys.readouterr().out)["label"] == "fish"
    assert fish(pets, "cat.adv.png") >= 0.9


def test_a_checkpoint_holds_after_each_usual_transform(folder, pets, monkeypatch):
    assert command(f"{CHECKPOINT.strip()} --method pgd", monkeypatch) == 0
    for transform in SQUASH, models.ResNet18_Weights.DEFAULT.transforms():
        assert fish(pets, "checkpoint.png", transform) >= 0.9


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("w.safetensors", lambda weights, path: safetensors.torch.save_file(weights, path)),
        (
            "w.pth",
            lambda weights, path: torch.save({"epoch": 3, "model_state_dict": weights}, path),
        ),
        (
            "w.ckpt",
            lambda w, path: torch.save({"state_dict": {f"net.module.{k}": w[k] for k in w}}, path),
        ),
    ],
)
def test_checkpoints_as_training_scripts_save_them(name, save, tmp_path):
    module = models.squeezenet1_1(num_classes=5).eval()
    save(module.state_dict(), tmp_path / name)
    model, batch = (
        advnoise.load_model("squeezenet1_1", weights=tmp_path / name),
        torch.rand(1, 3, 224, 224),
    )
    torch.testing.assert_close(model.exact(batch).float(), module(batch))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--model resnet34 --weights pets.pt", "does not fit resnet34"),
        ("--model nothing --weights pets.pt", "Neither timm nor torchvision"),
        ("--model resnet18 --weights whole.pt", "not a plain checkpoint"),
        ("--model resnet18 --weights pets.pt --labels bad.py", "2 labels"),
        ("--weights pets.pt", "--model"),
        ("--model bad.py", "bad.py:model"),
        ("--model bad.py:other", 'no "other"'),
        ("--model bad.py:broken", "ZeroDivisionError"),
        ("--model bad.py:Net", "is a class"),
        ("--model resnet18.nope --weights pets.pt", "does not fit"),
        ("--model bad.py:number", "gives int"),
        ("--model vit_base_patch32_clip_224.openai", "embedding"),
        ("--model vit_small_patch14_dinov2.lvd142m", "no classifier"),
    ],
)
def test_models_that_cannot_be_used(arguments, cause, folder, monkeypatch, capsys):
    torch.save(nn.Linear(2, 2), "whole.pt")
    Path("bad.py").write_text("number, Net = 3, dict\nbroken = lambda: 1 / 0")
    assert command(f"advnoise classify assets/cat.png {arguments}", monkeypatch) == 2
    assert cause in capsys.readouterr().err


@pytest.fixture
def hub_folder(folder):
    """A small model in the Hub's layout, under the name that the recipe uses."""
    torch.manual_seed(0)
    names = {0: "tench", 1: "goldfish", 2: "cat"}
    config = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[16], depths=[1], id2label=names
    )
    module = transformers.ResNetForImageClassification(config)
    module.classifier[1].weight.data *= 100
    module.save_pretrained("microsoft/resnet-50")
    transformers.ConvNextImageProcessor(size={"shortest_edge": 48}).save_pretrained(
        "microsoft/resnet-50"
    )
    return Path("microsoft/resnet-50")


def test_the_transformers_pipeline_agrees(hub_folder):
    result = run(HUB)["result"]
    top = transformers.pipeline("image-classification", str(hub_folder))(
        str(result.save("out.png"))
    )[0]
    assert top["label"] == "goldfish"
    assert 0.9 <= top["score"] == pytest.approx(result.probability, abs=1e-4)


def test_a_repositorys_own_code_is_never_run(hub_folder):
    (hub_folder / "own.py").write_text("open('ran', 'w').close()")
    config = json.loads((hub_folder / "config.json").read_text()) | {"model_type": "own"}
    config["auto_map"] = {"AutoConfig": "own.A", "AutoModelForImageClassification": "own.B"}
    (hub_folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(advnoise.InputError, match="never runs"):
        advnoise.load_model(hub_folder)
    assert not Path("ran").exists()


def test_without_transformers_the_message_has_the_line_to_install_it(hub_folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(advnoise.InputError, match=re.escape('pip install ".[transformers]"')):
        advnoise.load_model(hub_folder)


def test_timms_label_descriptions_are_the_names(folder):
    config = {"label_names": ["n1", "n2"], "label_descriptions": {"n1": "ant, emmet", "n2": "bee"}}
    timm.models._hub.save_for_hf(timm.create_model("test_resnet", num_classes=2), "own", config)
    labels = advnoise.load_model("own").labels
    assert (labels.names, labels.resolve("emmet").index, labels.resolve("n2").index) == (
        ["ant", "bee"],
        0,
        1,
    )


@pytest.fixture
def small_clip(folder, monkeypatch):
    torch.manual_seed(0)
    vision = {"image_size": 64, "patch_size": 8, "width": 64, "layers": 1}
    text = {"width": 32, "heads": 1, "layers": 1}
    model = open_clip.CLIP(32, vision, text, init_logit_scale=4.6).eval()
    config = {"size": 64, "mean": (0.5,) * 3, "std": (0.1,) * 3, "interpolation": "bicubic"}
    model.visual.preprocess_cfg = config
    monkeypatch.setattr(open_clip, "create_model", lambda _, **__: copy.deepcopy(model))
    return model


def test_clip_takes_any_words_and_says_what_they_compete_with(small_clip):
    names = run(CLIP)
    assert names["result"].label == "an astronaut on a horse"
    assert "the phrase and ImageNet's 1000 labels" in names["result"].message
    result = names["among_two"]
    assert "your 2 labels" in result.message
    texts = open_clip.tokenize([f"a photo of {t}" for t in ("a cat", "a dog", "a slice of pizza")])
    prepare = open_clip.image_transform(64, False, (0.5,) * 3, (0.1,) * 3)
    logits, _ = small_clip.get_logits(prepare(result.image)[None], texts)
    assert 0.9 <= logits.softmax(1)[0, 2].item() == pytest.approx(result.probability, abs=1e-4)
    assert advnoise.check(result.image, "a slice of pizza", model=names["model"])[0].holds
    with pytest.raises(advnoise.InputError, match="too long"):
        advnoise.stream(grey(), "very " * 99, model=names["model"])


def test_other_labels_for_a_loaded_clip_are_embedded_anew(small_clip):
    model = advnoise.load_model(
        advnoise.load_model("clip", labels=["a", "b"]), labels={0: "c", 1: "d"}
    )
    fresh = advnoise.load_model("clip", labels=["c", "d"])
    assert advnoise.classify(CAT, model) == advnoise.classify(CAT, fresh)


def test_a_checkpoint_is_tried_with_its_architectures_normalisation(tmp_path):
    weights = {f"model.{k}": v for k, v in timm.create_model("test_vit").state_dict().items()}
    torch.save({"state_dict": weights | {"criterion.weight": torch.ones(3)}}, tmp_path / "w.pt")
    members = advnoise.load_model("test_vit", weights=tmp_path / "w.pt").members
    squashed = [m.preprocess.std[0] for m in members if m.preprocess.crop_mode == "squash"]
    assert squashed == pytest.approx([0.5, 0.229])


def test_clips_labels_are_embedded_once(small_clip, monkeypatch):
    first = advnoise.classify(CAT, advnoise.load_model("clip", labels=["a", "b"]))
    monkeypatch.setattr("advnoise.models.sources.clip._Texts._encode", None)
    assert advnoise.classify(CAT, advnoise.load_model("clip", labels=["a", "b"])) == first


def test_pretrained_weights_are_loaded_without_drawing_any_first():
    expected, before = stock().parameters(), torch.get_rng_state()
    loaded = timm_models.load(RESNET18, "cpu")
    assert torch.equal(torch.get_rng_state(), before)
    assert all(torch.equal(*two) for two in zip(loaded.module.parameters(), expected, strict=True))


def test_several_models(folder):
    result = run(SEVERAL.replace("model=", "method='pgd', model="))["result"]
    assert [verdict.label for verdict in result.models] == ["goldfish"] * 2
    assert independent_probabilities(result.image)[1] >= 0.9


class OnLevels(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(
            nn.Conv2d(3, 8, 8, 8), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 28**2, 3)
        )

    def forward(self, levels):
        return self.layers(levels.float().permute(0, 3, 1, 2) / 255).softmax(1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.skipif(sys.version_info >= (3, 15), reason="ONNX Runtime has no build for it")
def test_onnx_runtime_as_a_black_box(folder):
    example, axes = torch.zeros(1, 224, 224, 3).byte(), {"levels": {0: "batch"}}
    torch.onnx.export(
        OnLevels(), example, "pets.onnx", input_names=["levels"], dynamic_axes=axes, dynamo=False
    )
    names = run(API)
    before, after = names["scores"]([Image.open(CAT), Image.open(names["result"].save("out.png"))])
    assert before.argmax() != after.argmax() == names["result"].label_index
