"""For each model, the CUDA that `warpproof crosscheck --backend cuda` runs beside it."""
