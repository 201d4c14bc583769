"""The steps, one to a file. `step` says what a step is; `warpproof.prover.schedule` says when each runs."""
