"""Candidates that look as if they meet the goal, waiting to be verified."""

from dataclasses import dataclass

from torch import Tensor

LENGTH = 6
SAFER = 0.02
"""How much more margin makes a costlier candidate worth keeping."""


@dataclass(frozen=True)
class Candidate:
    noise: Tensor
    margin: float
    cost: float
    """What the run wants least of: L2 or, with `keep_going`, doubt."""


def shortlisted(candidates: list[Candidate]) -> list[Candidate]:
    """The cheapest and, in case it just misses, each next one that is safer than all before it."""
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: candidate.cost):
        if not kept or candidate.margin > kept[-1].margin + SAFER:
            kept.append(candidate)
    return kept if len(kept) <= LENGTH else [*kept[: LENGTH - 1], kept[-1]]


def worth_trying(shortlist: list[Candidate], margin: float) -> list[Candidate]:
    """After a miss: those with the margin that it would have taken, or else the safest."""
    return [candidate for candidate in shortlist if candidate.margin >= margin] or shortlist[-1:]
