"""Where models come from, with every recipe of the manual's page on them."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import httpx2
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
from tests import support
from tests.support import ASSETS, CAT, RESNET18, grey, independent_probabilities, linear, stock

PAGE = (ASSETS.parent / "docs" / "your-own-model.md").read_text("utf-8")
BLOCKS = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
OWN, SCRIPT, CHECKPOINT, HUB, CLIP, _, SEVERAL = BLOCKS  # scripts/rehearse_space.py runs ONNX's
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
    return support.small_clip(monkeypatch)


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


def test_two_checkpoints_of_one_name_are_each_attacked_in_every_preprocessing(tmp_path):
    torch.save(timm.create_model("test_vit").state_dict(), tmp_path / "w.pt")
    one, other = (advnoise.load_model("test_vit", weights=tmp_path / "w.pt") for _ in range(2))
    both = advnoise.load_model([one, other])
    names = [member.name for member in (*one.members, *other.members)]
    assert [m.name for m in both.members] == [f"{name} ({n})" for n, name in enumerate(names, 1)]
    assert (len(one.members), one.is_several, both.is_several) == (5, False, True)
    assert advnoise.load_model([both]) is both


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


def test_a_checkpoint_at_another_size_holds_in_the_users_pipeline(
    folder, pets, monkeypatch, capsys
):
    flags = "--size 112 --mean 0.5,0.5,0.5 --std '[0.25, 0.25, 0.25]'"
    assert command(f"{CHECKPOINT.strip()} --method pgd {flags}", monkeypatch) == 0
    guess = "112×112 pixels from the central 95%, with mean 0.5,0.5,0.5 and std 0.25,0.25,0.25"
    assert guess in capsys.readouterr().out
    steps = transforms.Resize((112, 112)), transforms.ToTensor(), transforms.Normalize(0.5, 0.25)
    assert fish(pets, "checkpoint.png", transforms.Compose(steps)) >= 0.9

    model = f"--model resnet18 --weights pets.pt --labels pets.txt {flags}"
    Path("data/cat").mkdir(parents=True)
    shutil.copy(CAT, "data/cat")
    for words in "classify checkpoint.png", "check checkpoint.png -t fish", "evaluate data --eps 0":
        assert command(f"advnoise {words} {model}", monkeypatch) == 0
        assert guess in capsys.readouterr().err


def test_a_transformer_is_built_for_the_size_of_its_checkpoint(tmp_path):
    module = timm.create_model("test_vit", img_size=32).eval()
    torch.save(module.state_dict(), tmp_path / "w.pt")
    model, batch = (
        advnoise.load_model("test_vit", weights=tmp_path / "w.pt", size=32),
        torch.rand(1, 3, 32, 32),
    )
    torch.testing.assert_close(model.exact(batch).float(), module(batch))
    assert model.preprocess.box((64, 64)) == (0, 0, 64, 64)


def test_an_old_checkpoint_is_converted_as_the_message_says(folder):
    weights = timm.create_model("test_resnet").state_dict()
    torch.save(weights, "OLD", _use_new_zipfile_serialization=False)
    with pytest.raises(advnoise.InputError, match=r"before torch 1\.6") as refusal:
        advnoise.load_model("test_resnet", weights="OLD")
    exec(str(refusal.value).rpartition(": ")[2])
    assert len(advnoise.load_model("test_resnet", weights="NEW").labels) == 1000


@pytest.mark.parametrize(
    "text",
    [
        "0,cat\n1,dog\n2,fish\n",
        'index,name\r\n2,"fish"\r\n0,cat\r\n1, dog\r\n,\r\n',
        "name;id\ncat;0\ndog;1\nfish;2",
        "0\tcat\n1\tdog\n2\tfish",
        "0 cat\n1 dog\n2 fish",
        "0: cat\n1: dog\n2: fish",
    ],
)
def test_labels_with_their_indices(text, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    assert advnoise.load_model(linear(), labels=tmp_path / "labels.csv").labels.names == [
        "cat",
        "dog",
        "fish",
    ]


@pytest.mark.parametrize(
    "names", [["1 euro", "2 euro", "3 euro"], ["type 0", "type 1", "type 2"], ["a, b", "c, d", "7"]]
)
def test_names_with_numbers_or_commas_stay_whole(names, tmp_path):
    (tmp_path / "labels.txt").write_text("\n".join(names))
    assert advnoise.load_model(linear(), labels=tmp_path / "labels.txt").labels.names == names


def test_labels_that_are_not_numbered_as_the_outputs_are_refused(tmp_path):
    (tmp_path / "labels.csv").write_text("1,cat\n2,dog\n3,fish")
    with pytest.raises(advnoise.InputError, match="from 0 to 2"):
        advnoise.load_model(linear(), labels=tmp_path / "labels.csv")


def test_a_local_model_is_loaded_again_once_it_is_saved_again(tmp_path):
    answers = []
    for _ in range(2):
        timm.models._hub.save_for_hf(timm.create_model("test_resnet"), tmp_path)
        for name in tmp_path, f"local-dir:{tmp_path}":
            assert advnoise.load_model(name) is advnoise.load_model(name)
            answers.append(advnoise.classify(CAT, name))
    assert answers[0] == answers[1] != answers[2] == answers[3]


def test_a_model_that_lacks_its_heads_weights_is_refused(hub_folder):
    weights = safetensors.torch.load_file(hub_folder / "model.safetensors")
    body = {name: value.clone() for name, value in weights.items() if "classifier" not in name}
    safetensors.torch.save_file(body, hub_folder / "model.safetensors")
    with pytest.raises(advnoise.InputError, match="lacks some of its weights"):
        advnoise.load_model(hub_folder)


def test_clip_never_runs_without_its_weights(monkeypatch, tmp_path):
    config = {"embed_dim": 8, "vision_cfg": {"layers": 1}, "text_cfg": {"layers": 1}}
    (tmp_path / "config.json").write_text(json.dumps({"model_cfg": config}))

    def download(_, filename=None, **__):
        if filename != "open_clip_config.json":
            raise ConnectionError
        return str(tmp_path / "config.json")

    monkeypatch.setattr("open_clip.factory.download_pretrained_from_hf", download)
    with pytest.raises(advnoise.InputError, match=r"could not be downloaded.*pretrained weights"):
        advnoise.load_model("clip", labels=["a", "b"])


@pytest.mark.parametrize("prefix", ["", "hf-hub:"])
@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (401, "RepoNotFound", "spelling"),
        (403, "", "spelling"),
        (401, "GatedRepo", "is gated"),
        (404, "EntryNotFound", "lacks a file"),
    ],
)
def test_the_hubs_refusal_is_not_blamed_on_the_connection(prefix, status, code, cause, monkeypatch):
    def refuse(_, request):
        return httpx2.Response(status, headers={"X-Error-Code": code}, request=request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", refuse)
    with pytest.raises(advnoise.InputError, match=cause) as refusal:
        advnoise.load_model(f"{prefix}someone/mistyped")
    assert "connection" not in str(refusal.value)
