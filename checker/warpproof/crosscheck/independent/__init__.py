"""Plain-Python implementations of the models, a file for each module of `gpuspec`; see `registry`."""
