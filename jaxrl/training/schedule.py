"""When a run updates, and how much it must remember. Time is in ticks: one step of each env."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from jaxrl.protocol import Agent, Episodes, Replay, Spec


@dataclass(frozen=True)
class Schedule:
    warmup: int  # ticks of random actions
    rate: Fraction  # updates per tick after them
    capacity: int  # transitions remembered, in a run that is long enough
    batch_rows: int  # transitions in an update
    noise_ticks: int = 1

    @classmethod
    def of(cls, agent: Agent, spec: Spec) -> Self:
        memory, envs = agent.memory, agent.num_envs
        if isinstance(memory, Replay):
            # A small denominator keeps `updates` within 32 bits, and reads 0.333333 as a third.
            rate = (Fraction(memory.updates_per_step) * envs).limit_denominator(10_000)
            warmup = -(-memory.warmup_steps // envs)
            return cls(warmup, rate, memory.buffer_size, memory.batch_size, memory.noise_steps)
        period = memory.steps or spec.time_limit
        # An episode that ends in this period may have begun a whole time limit before.
        ticks = period + (spec.time_limit - 1 if isinstance(memory, Episodes) else 0)
        return cls(0, Fraction(1, period), ticks * envs, ticks * envs)

    def updates(self, tick: Any) -> Any:
        """How many updates a run has made after `tick` ticks, as an int or a traced one."""
        ticks = (tick - self.warmup) * (tick > self.warmup)
        whole, rest = divmod(self.rate.numerator, self.rate.denominator)
        cycles, left = divmod(ticks, self.rate.denominator)
        return ticks * whole + cycles * rest + left * rest // self.rate.denominator
