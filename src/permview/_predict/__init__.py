"""Evaluators turn shuffles into predictions.

`base` defines an evaluator, and `choose` picks the fastest that gives the model's own answers.

- `plain` and `batched` call the model. `probe` tests whether rows may be batched.
- `families` has a fast path for each family of model, and `jit` compiles their kernels, in
  a `rehearsal`.
- `compose` builds evaluators for pipelines and wrappers from those of the models inside.
- `rounding` keeps a fast path from changing an answer.
"""
