"""A gradient with matrix products, compiled by XLA."""

import jax
import jax.numpy as jnp


def loss(w: jax.Array, x: jax.Array) -> jax.Array:
    return jnp.sum(jax.nn.softmax(jnp.tanh(x @ w) @ w.T) ** 2)


w = jax.random.normal(jax.random.key(0), (64, 64))
print(jax.jit(jax.grad(loss))(w, w + 1).sum())
