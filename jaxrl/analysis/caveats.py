"""What a reader should know before trusting a report's numbers."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from jaxrl.analysis.aggregate import Scores
from jaxrl.analysis.compare import MOST_COMPARED
from jaxrl.analysis.group import Group, by_task, with_settings
from jaxrl.analysis.references import Reference
from jaxrl.analysis.sources import Source
from jaxrl.analysis.wording import counted, listed


def about_runs(groups: list[Group]) -> Iterator[str]:
    runs = counted(sum(len(group.seeds) for group in groups), "run")
    for kind, consequence in [
        ("diverged", "They rank worst, and means are over the survivors."),
        ("unfinished", "A score leaves out those that have not got to its step."),
    ]:
        seeds = {group: group.seeds[getattr(group, kind)] for group in groups}
        where = [
            f"{group.label} on {group.task} (seed{'s' * (len(own) > 1)} {listed(own, 6)})"
            for group, own in seeds.items()
            if len(own)
        ]
        if where:
            count = sum(map(len, seeds.values()))
            yield f"{kind.capitalize()}: {count:,} of {runs}, in {listed(where, 5)}. {consequence}"
    if gaps := sum(_gaps(group) for group in groups):
        yield f"Empty returns in runs that went on: {gaps:,}. They count as missed evaluations."
    if uneven := [
        task for task, own in by_task(groups).items() if len({g.last_step for g in own}) > 1
    ]:
        yield (
            f"Agents end at different steps on {listed(uneven, 5)}. Pairs are compared at their "
            "last common step; every other score is at the agent's own last step."
        )


def _gaps(group: Group) -> int:
    healthy = np.isin(group.rows["seed"], group.seeds[~group.diverged])
    return int((healthy & ~np.isfinite(group.rows["return"])).sum())


def about_sources(sources: Sequence[Source]) -> Iterator[str]:
    for source in sources:
        if source.inferred:
            yield f"Read as settings in {source.name}: {listed(source.inferred)} (see --settings)."
    if len({source.manifest.eval_sampled for source in sources if source.manifest}) > 1:
        yield "Some of these sweeps evaluate sampled actions, and others noiseless ones."


def about_contenders(contenders: list[Group]) -> Iterator[str]:
    if chosen := [
        f"{with_settings(group.agent, group.settings, 4)} on {group.env}"
        for group in contenders
        if group.chosen_from > 1
    ]:
        yield (
            "A large grid enters the verdicts with its best setting only, scored on the seeds "
            f"that did not choose it, if there are any: {listed(chosen, 5)}."
        )
    if crowded := [task for task, own in by_task(contenders).items() if len(own) > MOST_COMPARED]:
        yield f"On {listed(crowded, 5)}, only the best {MOST_COMPARED} agents are compared."


def about_aggregates(
    tasks: Sequence[str], references: Mapping[str, Reference], scores: Mapping[str, Scores]
) -> Iterator[str]:
    if len(tasks) > 1 and (missing := [task for task in tasks if task not in references]):
        yield (
            f"Left out of the scores across environments, for lack of reference scores: "
            f"{listed(missing, 5)}. Give them with --reference."
        )
    if len({tuple(group.task for group in own.groups) for own in scores.values()}) > 1:
        yield (
            "The agents ran on different environments. Each aggregate is over the agent's own, "
            "so compare only those with the same ones."
        )
