"""Rehearse the Space: install as its builder does, and serve app.py under the real `spaces`.

    python scripts/rehearse_space.py --python python3.12

The script makes the environment, and then runs itself inside it. Without a GPU, the worker that
`spaces` forks fails to start, and the app must go on without it.
"""

__lazy_modules__ = ["PIL", "gradio_client", "timm", "torch"]

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socket import create_server
from typing import Any, ClassVar

import timm
import torch
from gradio_client import Client, handle_file
from PIL import Image

ROOT = Path(__file__).parent.parent
CAT, GOLDFISH = ROOT / "assets" / "cat.png", 1
ADDED_BY_THE_BUILDER = ["gradio[oauth,mcp]=={sdk_version}", "spaces", "torch<=2.13.0"]


class Scheduler(BaseHTTPRequestHandler):
    """Stands in for ZeroGPU's. It lends the first GPU once, and then the quota is spent."""

    asked: ClassVar[list[str]] = []

    def do_POST(self) -> None:
        self.asked.append(route := self.path.partition("?")[0])
        spent = route == "/schedule" and self.asked.count(route) > 1
        lent = {"idle": False, "nvidiaIndex": 0, "nvidiaUUID": "0", "allowToken": "rehearsal"}
        self.send_response(429 if spent else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"left": 0, "wait": 3600} if spent else lent).encode())


def front_matter() -> dict[str, str]:
    text = (ROOT / "README.md").read_text("utf-8").split("---")[1]
    return dict(re.findall(r'^(\w+): "?([^"\n]+)', text, re.MULTILINE))


def pip_install(python: str | Path, *arguments: str | Path) -> None:
    subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], check=True)


def build_and_rehearse(python: str, folder: Path) -> None:
    subprocess.run([python, "-m", "venv", folder], check=True)
    added = [each.format_map(front_matter()) for each in ADDED_BY_THE_BUILDER]
    pip_install(folder / "bin" / "python", "-r", ROOT / "requirements.txt", *added)
    subprocess.run([folder / "bin" / "python", __file__, "--inside"], check=True)


@contextmanager
def space(folder: Path) -> Iterator[str]:
    """The address of the running app."""
    scheduler = ThreadingHTTPServer(("127.0.0.1", 0), Scheduler)
    threading.Thread(target=scheduler.serve_forever, daemon=True).start()
    with create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {
        "SPACES_ZERO_GPU": "true",
        "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{scheduler.server_port}",
        "ZEROGPU_OFFLOAD_DIR": str(folder),
        "ZEROGPU_MMAP_AUTOPRUNE_PATTERN": str(folder / "*"),  # or it deletes from the Hub's cache
        "GRADIO_SERVER_PORT": str(port),
    }
    command = [sys.executable, "-u", front_matter()["app_file"]]
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE) as app:
        try:
            assert any(b"Running on" in line for line in app.stdout or ()), "The app did not start."
            yield f"http://127.0.0.1:{port}"
        finally:
            app.terminate()
            app.communicate()


def stock_probability(path: str) -> float:
    model = timm.create_model("resnet50.tv_in1k", pretrained=True).eval().requires_grad_(False)
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model=model))
    return model(transform(Image.open(path))[None]).softmax(1)[0, GOLDFISH].item()


def rehearse_attacks(folder: Path) -> None:
    with (
        space(folder) as address,
        closing(Client(address, download_files=folder, analytics_enabled=False)) as client,
    ):
        for quota_spent in False, True:
            path, figures = client.predict(handle_file(CAT), "goldfish", api_name="/attack")
            probability = stock_probability(path)
            print(f"{figures['message']}\nThe stock model gives the file {probability:.1%}.")
            assert probability >= 0.9
            assert ("quota is spent" in figures["message"]) == quota_spent
    assert {"/startup-report", "/schedule", "/allow", "/release"} <= set(Scheduler.asked)


def export_onnx(path: str) -> None:
    """A small model of three classes, which takes levels as the recipe gives them."""

    class OnLevels(torch.nn.Sequential):
        def forward(self, levels: Any) -> Any:
            return super().forward(levels.float().permute(0, 3, 1, 2) / 255).softmax(1)

    torch.manual_seed(0)
    nn = torch.nn
    model = OnLevels(nn.Conv2d(3, 8, 8, 8), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 28**2, 3))
    example, axes = torch.zeros(1, 224, 224, 3).byte(), {"levels": {0: "batch"}}
    torch.onnx.export(
        model, (example,), path, input_names=["levels"], dynamic_axes=axes, dynamo=False
    )


def rehearse_onnx_recipe(folder: Path) -> None:
    pip_install(sys.executable, "onnx", "onnxruntime")
    page = (ROOT / "docs" / "your-own-model.md").read_text("utf-8")
    (recipe,) = (b for b in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "onnx" in b)
    names: dict[str, Any] = {}
    sys.path.insert(0, str(ROOT))
    with chdir(folder):
        Path("assets").symlink_to(CAT.parent)
        export_onnx("pets.onnx")
        exec(recipe, names)
        pictures = [Image.open(path) for path in (CAT, names["result"].save("result.png"))]
        before, after = names["scores"](pictures).argmax(1)
    print(names["result"].message)
    assert before != after == names["result"].label_index


def main() -> None:
    wanted = front_matter()["python_version"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=f"python{wanted}", help="The Space's Python.")
    parser.add_argument("--environment", type=Path, help="Keep it here, for the next time.")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.inside:
            assert sys.version.startswith(f"{wanted}."), f"A Space runs Python {wanted}."
            rehearse_attacks(Path(folder))
            rehearse_onnx_recipe(Path(folder))
            print("The rehearsal passed.")
        else:
            build_and_rehearse(arguments.python, arguments.environment or Path(folder))


if __name__ == "__main__":
    main()
