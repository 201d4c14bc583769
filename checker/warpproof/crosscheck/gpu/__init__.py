"""Running models, claims and real CUDA on a GPU. Only `device` touches CuPy."""
