"""What can be known of the compiled loop without an accelerator."""

import re

import gymnax
import jax
import jax.numpy as jnp
import pytest
from support import run_of

import jaxrl
from jaxrl.sweeps.program import Program
from jaxrl.training.evaluation import Evaluation


def program(agent):
    run = run_of(agent, gymnax.make("Pendulum-v1"))
    return Program.of(jax.tree.map(jnp.asarray, run), 77_777, Evaluation())


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("cls", [jaxrl.TD3, jaxrl.SAC])
def test_it_lowers_for_accelerators_with_donation_and_no_host_call(cls, platform):
    shapes = program(cls(precision="bfloat16"))
    text = shapes.lower("train", 64, jax.devices()[0], (platform,)).as_text()
    assert not re.search(r"callback|infeed|outfeed|stablehlo\.(send|recv)", text)
    assert text.count("tf.aliasing_output") + text.count("jax.buffer_donor") == len(
        jax.tree.leaves(shapes.state)
    )
    # Only a scatter or a gather touches the replay, and the loops that carry it.
    touching = re.findall(r"stablehlo\.(\w+).*64x77777x9xf32", text)
    assert set(touching) <= {"while", "gather", "scatter", "return"}


@pytest.mark.parametrize("width", [1, 3])
def test_the_replay_is_never_copied_and_td3_really_skips(width):
    shapes = program(jaxrl.TD3(hidden=(4,), batch_size=4))
    compiled = shapes.lower("train", width, jax.devices()[0]).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 77_777 * 9 * 4 / 10
    assert " conditional(" in compiled.as_text()
