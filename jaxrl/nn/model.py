"""A network with its parameters and optimiser state, and one step of gradient descent."""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array

from jaxrl.nn.networks import Module

Params = Any
Optimizer: TypeAlias = optax.GradientTransformation


class Model(struct.PyTreeNode):
    """Call it on a batch of inputs. With `members`, it is that many independent networks, and
    its output has a leading axis for them."""

    params: Params
    opt_state: optax.OptState
    network: Module = struct.field(pytree_node=False)
    members: int | None = struct.field(pytree_node=False, default=None)

    @classmethod
    def create(
        cls,
        key: Array,
        network: Module,
        inputs: int,
        optimizer: Optimizer,
        members: int | None = None,
    ) -> Self:
        def init(key: Array) -> Params:
            return network.init(key, jnp.zeros((1, inputs)))["params"]

        params = init(key) if members is None else jax.vmap(init)(jax.random.split(key, members))
        return cls(params, optimizer.init(params), network, members)

    def __call__(self, *inputs: Array, key: Array | None = None) -> Array:
        """Several inputs are joined side by side. With a key, dropout is on."""
        x = jnp.concatenate(inputs, axis=-1)

        def apply(params: Params, key: Array | None) -> Any:
            rngs = None if key is None else {"dropout": key}
            return self.network.apply({"params": params}, x, rngs=rngs)

        if self.members is None:
            return apply(self.params, key)
        keys = None if key is None else jax.random.split(key, self.members)
        return jax.vmap(apply)(self.params, keys)

    def member(self, index: int) -> Self:
        params = jax.tree.map(lambda leaf: leaf[index], self.params)
        return self.replace(params=params, opt_state=None, members=None)

    def subset(self, indices: Array) -> Self:
        params = jax.tree.map(lambda leaf: leaf[indices], self.params)
        return self.replace(params=params, opt_state=None, members=len(indices))

    def target(self) -> Self:
        """A copy that is never optimised, to `follow` this one."""
        return self.replace(opt_state=None)

    def follow(self, online: Self, tau: float) -> Self:
        """Polyak averaging: move a share `tau` of the way to the online network."""
        return self.replace(params=optax.incremental_update(online.params, self.params, tau))

    def descend(
        self, loss: Callable[[Self], tuple[Array, Any]], optimizer: Optimizer
    ) -> tuple[Self, Array, Any]:
        """One step on `loss(model) -> (value, extra)`. Returns the new model, value and extra.

        Only this model is differentiated, so no gradient reaches what `loss` closes over.
        """
        gradient = jax.value_and_grad(lambda p: loss(self.replace(params=p)), has_aux=True)
        (value, extra), grads = gradient(self.params)
        updates, opt_state = optimizer.update(grads, self.opt_state, self.params)
        params = optax.apply_updates(self.params, updates)
        return self.replace(params=params, opt_state=opt_state), value, extra
