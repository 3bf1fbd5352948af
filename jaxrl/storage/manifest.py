"""`sweep.json`: what a sweep consists of. docs/format.md describes it."""

import json
from dataclasses import dataclass
from typing import Any

from jaxrl.errors import InputError

FORMAT = 1


@dataclass(frozen=True)
class ConfigRecord:
    """One agent with one choice of settings on one environment. Its runs differ by seed."""

    agent: str  # the label in the `agent` column
    env: str  # the label in the `env` column
    swept: dict[str, Any]  # its values in the swept columns; None where it has no such setting
    agent_class: str  # "module:name"
    preset: str | None  # "tuned" or "paper" if the agent started from one
    settings: dict[str, Any]
    env_source: str  # an id, "module:factory", or "<module:class>" for an object
    env_params: dict[str, Any]
    spec: dict[str, Any]  # shapes and action bounds, so that a policy loads without its env
    eval_every: int

    @property
    def title(self) -> str:
        chosen = ", ".join(f"{k}={v}" for k, v in self.swept.items() if v is not None)
        return f"{self.agent} on {self.env}" + (f" ({chosen})" if chosen else "")


@dataclass(frozen=True)
class PartRecord:
    """Runs that advance and are saved together, in `parts/<its index>`."""

    steps: int  # where they are to end
    runs: list[tuple[int, int]]  # (index of the config, seed)


@dataclass(frozen=True)
class Manifest:
    swept: list[str]  # the columns after `return`
    eval_episodes: int
    eval_sampled: bool
    configs: list[ConfigRecord]
    parts: list[PartRecord]

    def to_json(self) -> str:
        def lines(records: list[Any]) -> str:
            return ",".join(f"\n  {json.dumps(vars(record))}" for record in records)

        head = {"format": FORMAT, **vars(self)}
        del head["configs"], head["parts"]
        # A line per record keeps a sweep of 100,000 runs small and readable.
        return (
            f'{json.dumps(head)[:-1]},\n"configs": [{lines(self.configs)}],\n'
            f'"parts": [{lines(self.parts)}]}}\n'
        )

    @classmethod
    def from_json(cls, text: str) -> "Manifest":
        fields = json.loads(text)
        version = fields.pop("format")
        if version > FORMAT:
            raise InputError(
                f"it has format {version}, and this jaxrl reads formats up to {FORMAT}; "
                "upgrade jaxrl"
            )
        fields["configs"] = [ConfigRecord(**config) for config in fields["configs"]]
        fields["parts"] = [
            PartRecord(part["steps"], [(config, seed) for config, seed in part["runs"]])
            for part in fields["parts"]
        ]
        return cls(**fields)
