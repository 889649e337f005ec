"""Without a target, the nearest boundary is often not the runner-up's. So try several at once."""

from collections.abc import Callable
from dataclasses import replace

import torch

from advnoise.attacks.eot import Output
from advnoise.attacks.problem import ALL, Iterate, Problem, Steps
from advnoise.attacks.run import Run


def towards_each_rival(method: Callable[[Problem], Steps], problem: Problem, count: int) -> Steps:
    """Runs the method on a copy of the batch for each leading rival, side by side.

    Yields each picture's best copy: the success with the least noise, or else the closest.
    """
    goal, logits = problem.goal, problem.begin().outputs[0].logits.detach()
    wanted, unwanted = (mask.expand_as(logits) for mask in (goal.wanted, goal.unwanted))
    count = min(count, logits.shape[1] - 1)
    ranked = goal.split(logits)[:, 0].topk(count).indices.T[..., None]
    rivals = wanted & (ranked == torch.arange(logits.shape[1], device=logits.device))
    rivals = rivals.where(rivals.any(2, keepdim=True), wanted)  # a group may leave too few
    places = torch.arange(count * len(logits), device=logits.device).view(count, -1)
    each_rival = replace(goal, wanted=rivals.flatten(0, 1), unwanted=unwanted.repeat(count, 1))
    steps = method(replace(problem[places[0].repeat(count)], goal=each_rival))
    run = Run(steps, places.flatten())
    for copies in run:
        (output,) = copies.outputs
        places = torch.arange(len(copies.noise), device=logits.device).view(count, -1)
        whole = replace(output.goal, wanted=wanted.repeat(count, 1))
        merit = replace(copies, outputs=[Output(whole, output.logits)]).merit
        best = places.gather(0, merit.view_as(places).argmax(0, keepdim=True))[0]
        chosen = Output(whole[best], output.logits[best])
        sent = yield Iterate(problem, copies.noise[best], copies.pictures[best], [chosen])
        problem, wanted = sent.problem, wanted[sent.kept]
        if sent.kept is not ALL:
            run.correct(copies[places[:, sent.kept].flatten()])
