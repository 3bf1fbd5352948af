"""Networks, distributions and the gradient step. The only place that uses flax.linen."""
