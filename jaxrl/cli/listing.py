"""`jaxrl list`."""

import dataclasses
import textwrap
from collections import defaultdict
from dataclasses import dataclass


@dataclass
class List:
    """List the agents, environments, presets and settings."""

    def run(self) -> None:
        from jaxrl import values
        from jaxrl.agents import presets
        from jaxrl.agents.registry import AGENTS
        from jaxrl.cli.tables import print_table
        from jaxrl.envs.registry import families

        print_table(
            ["agent", "actions", "", "tuned presets (all have a paper preset)"],
            (
                [
                    name,
                    ", ".join(cls.actions),
                    cls.__doc__,
                    ", ".join(env for env, tuned in presets.tuned().items() if name in tuned),
                ]
                for name, cls in AGENTS.items()
            ),
        )
        for family, ids in families().items():
            line = f"{family} environments: {', '.join(ids)}"
            print(textwrap.fill(line, 100, break_on_hyphens=False), end="\n\n")

        defaults: dict[tuple[str, str, str], dict[str, list[str]]] = defaultdict(dict)
        for name, cls in AGENTS.items():
            for field in dataclasses.fields(cls):
                within = field.metadata["within"]
                key = (
                    field.name,
                    field.metadata["doc"],
                    ", ".join(within) if isinstance(within, tuple) else within,
                )
                defaults[key].setdefault(str(values.plain(field.default)).lower(), []).append(name)
        print_table(
            ["setting", "meaning", "range", "default"],
            (
                [*key, "; ".join(_default(v, names, len(AGENTS)) for v, names in owners.items())]
                for key, owners in defaults.items()
            ),
        )


def _default(value: str, agents: list[str], everyone: int) -> str:
    return value if len(agents) == everyone else f"{value} ({', '.join(agents)})"
