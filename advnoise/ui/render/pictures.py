"""A run's previews and replay frames, kept as files in its folder."""

from pathlib import Path

import numpy as np
from PIL import Image

from advnoise.images import files, formats
from advnoise.images.preview import Preview
from advnoise.noise.perturbation import Perturbation
from advnoise.reports.records import Report
from advnoise.search.result import Step

MAGNIFICATION, MOST_MAGNIFICATION = 50, 127
EVERY_FRAME_UNTIL, THEN_EVERY = 60, 10


def write(picture: Image.Image, path: Path) -> Path:
    with files.whole_file(path) as file:
        picture.save(file, **formats.PNG)
    return path


def keep(preview: Preview, folder: Path) -> None:
    np.savez(folder / "preview.npz", before=np.asarray(preview.before), noise=preview.noise)
    write(preview.before, folder / "before.png")
    _write_views(preview, folder, "last", MAGNIFICATION)


def are_kept(folder: Path) -> bool:
    return (folder / "preview.npz").exists()


def kept(folder: Path) -> Preview:
    with np.load(folder / "preview.npz") as arrays:
        return Preview(Image.fromarray(arrays["before"]), arrays["noise"])


def frame_at(iteration: int) -> int:
    """The latest iteration up to this one that has a frame."""
    return iteration if iteration <= EVERY_FRAME_UNTIL else iteration - iteration % THEN_EVERY


def keep_frame(step: Step, folder: Path) -> None:
    if frame_at(step.iteration) == step.iteration:
        keep_noise(step.noise, folder, str(step.iteration))


def keep_noise(noise: Perturbation, folder: Path, name: str) -> None:
    np.savez(folder / f"frame-{name}.npz", **vars(noise))


def kept_noise(folder: Path, name: str) -> Perturbation:
    with np.load(folder / f"frame-{name}.npz") as arrays:
        return Perturbation(arrays["levels"], tuple(arrays["corner"].tolist()), int(arrays["cell"]))


def views(
    report: Report, folder: Path, frame: int | None = None, factor: int = MAGNIFICATION
) -> tuple[Path, Path, Path]:
    """The photo, the picture and the magnified noise, at a frame or else of the result."""
    name = "last" if frame is None else str(frame)
    after, noise = _view_paths(folder, name, factor)
    if not noise.exists():
        preview = kept(folder)
        if frame is not None:
            levels = np.zeros_like(preview.noise)
            if frame > 0:
                levels = kept_noise(folder, name).sampled(report.size, preview.before.size)
            preview = Preview(preview.before, levels)
        _write_views(preview, folder, name, factor)
    return folder / "before.png", after, noise


def _view_paths(folder: Path, name: str, factor: int) -> tuple[Path, Path]:
    return folder / f"preview-{name}.png", folder / f"noise-{name}-x{factor}.png"


def _write_views(preview: Preview, folder: Path, name: str, factor: int) -> None:
    after, noise = _view_paths(folder, name, factor)
    if not after.exists():
        write(preview.after, after)
    write(preview.magnified(factor), noise)
