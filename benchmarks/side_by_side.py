"""Our methods and the peers on the same cases: noise and time, judged after saving."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

import advnoise
from benchmarks import peers
from benchmarks.cases import Case, cases_of, judge, plain_gradient_seconds
from benchmarks.report import share, table

STORED = Path(__file__).parent / "stored.json"
LONG_RUNS = {
    f"adv-lib {name} {steps}": steps for name in ("DDN", "FMN", "ALMA") for steps in (200, 1000)
}
"""Their L2 is kept in STORED. Their time is scaled from DDN 100's, as a step is one gradient."""
FEW = 4
"""FMN and ALMA are run on the first photos only, and their stored runs count for the others."""
LONGER = 100
"""Iterations of a second run of `minimal`."""
SAME_METHOD = {
    "gradient-ascent": "leap-labs-task",
    "cw": "torchattacks CW",
    "pgd": "torchattacks PGDL2",
    "deepfool, no target": "Foolbox DeepFool",
}


@dataclass(frozen=True)
class Run:
    reached: bool
    l2: float
    time: float
    """In plain gradients, as is `first`, the time to the first verified picture."""
    first: float | None = None


Runs = dict[str, dict[str, Run]]


def measure(photos: Sequence[Path], quick: bool, out: Path) -> str:
    peers.install()
    peers.on_pixels()
    advnoise.attack(photos[0], iterations=2, method="cw")  # loading is no part of a run
    targeted: Runs = defaultdict(dict)
    untargeted: Runs = defaultdict(dict)
    for number, path in enumerate(photos):
        (aimed,) = cases_of(path)
        free = replace(aimed, target=None)
        for runs, case in (targeted, aimed), (untargeted, free):
            runs["minimal"][case.key] = _ours(case, "minimal")
            runs[f"minimal, {LONGER}"][case.key] = _ours(case, "minimal", LONGER)
        for method in ("gradient-ascent", "cw", "pgd", "deepfool"):
            targeted[method][aimed.key] = _ours(aimed, method)
        untargeted["deepfool, no target"][free.key] = _ours(free, "deepfool")
        for runs, case, rivals in [
            (targeted, aimed, peers.TARGETED),
            (untargeted, free, peers.UNTARGETED),
        ]:
            for name, peer in rivals.items():
                if name not in LONG_RUNS:
                    runs[name][case.key] = _peer(case, peer)
                else:
                    step = targeted["adv-lib DDN 100"][aimed.key].time / 100
                    only_stored = quick or ("DDN" not in name and number >= FEW)
                    _add_long_run(runs, name, case, step, only_stored)

    _plot(targeted, untargeted, out / "l2-against-time.png")
    everything = untargeted | targeted
    ratios = [
        (ours, peer, _time_ratio(everything[ours], everything[peer]))
        for ours, peer in SAME_METHOD.items()
    ]
    return "\n".join(
        [
            _table("With a target, to probability 0.9", targeted),
            _table("Without a target", untargeted),
            table("The same method, whole runs", ["Ours", "Peer", "Our time ÷ theirs"], ratios),
        ]
    )


def _unit() -> float:
    return median(plain_gradient_seconds() for _ in range(5))


def _ours(case: Case, method: str, iterations: int | None = None) -> Run:
    unit, start, first = _unit(), time.perf_counter(), None
    for step in advnoise.stream(case.photo, case.target, method, iterations=iterations):
        if first is None and step.result and step.result.success:
            first = (time.perf_counter() - start) / unit
    elapsed = (time.perf_counter() - start) / unit
    assert step.result is not None
    return Run(*judge(case, step.result.image), elapsed, first)


def _peer(case: Case, peer: Callable[[Case], Image.Image]) -> Run:
    unit, start = _unit(), time.perf_counter()
    picture = peer(case)
    elapsed = (time.perf_counter() - start) / unit
    return Run(*judge(case, picture), elapsed)


def _add_long_run(runs: Runs, name: str, case: Case, step: float, only_stored: bool) -> None:
    stored, key = json.loads(STORED.read_text()), f"{name}/{case.key}"
    if key not in stored and not only_stored:
        reached, l2 = judge(case, (peers.TARGETED | peers.UNTARGETED)[name](case))
        stored[key] = {"photo": case.name, "reached": reached, "l2": round(l2, 4)}
        STORED.write_text(json.dumps(stored, indent=1) + "\n")
    if key in stored:
        runs[name][case.key] = Run(
            stored[key]["reached"], stored[key]["l2"], step * LONG_RUNS[name]
        )


def _time_ratio(ours: dict[str, Run], theirs: dict[str, Run]) -> float:
    return median(ours[key].time / theirs[key].time for key in theirs)


def _l2_ratio(ours: dict[str, Run], theirs: dict[str, Run]) -> str:
    both = [key for key in ours.keys() & theirs.keys() if ours[key].reached and theirs[key].reached]
    return f"{geometric_mean(ours[key].l2 / theirs[key].l2 for key in both):.3f}" if both else "-"


def _table(title: str, runs: Runs) -> str:
    rows, (default, longer, *_) = [], runs.values()
    for name, by_case in runs.items():
        good = {key: run for key, run in by_case.items() if run.reached}
        firsts = [run.first for run in by_case.values() if run.first]
        rows.append(
            [
                name,
                share([run.reached for run in by_case.values()]),
                geometric_mean(run.l2 for run in good.values()) if good else "-",
                _l2_ratio(default, by_case),
                _l2_ratio(longer, by_case),
                median(firsts) if firsts else "-",
                round(median(run.time for run in by_case.values()), 1),
            ]
        )
    ratios = "Our default's L2 ÷ its", f"Ours at {LONGER} ÷ its"
    return table(title, ["Attack", "Reached", "L2", *ratios, "First file", "Whole run"], rows)


def _plot(targeted: Runs, untargeted: Runs, path: Path) -> None:
    figure = Figure((12, 4.4), layout="constrained")
    panels = {"With a target, to probability 0.9": targeted, "Without a target": untargeted}
    for axes, (title, runs) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for name, by_case in runs.items():
            changed = [run for run in by_case.values() if run.l2]
            x, y = median(run.time for run in changed), geometric_mean(run.l2 for run in changed)
            colour = "#6b7280" if name in peers.TARGETED | peers.UNTARGETED else "#ea580c"
            reached = [run.reached for run in by_case.values()]
            axes.plot(x, y, "o" if all(reached) else "x", color=colour)
            note = name if all(reached) else f"{name} ({share(reached)} reached)"
            below = name in ("minimal", "pgd") or name.endswith("00")  # of close neighbours
            style: dict[str, Any] = {"color": colour, "size": 9, "ha": "center"}
            axes.annotate(
                note, (x, y), (0, -14 if below else 6), textcoords="offset points", **style
            )
        axes.set(title=title, xscale="log", xlabel="Time, in plain gradients", ylabel="L2")
        axes.margins(0.2)
        axes.set_ylim(bottom=0)
    figure.savefig(path, dpi=100)
