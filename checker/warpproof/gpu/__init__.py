"""Running terms and real CUDA on a GPU, and the rows recorded on one. Only `device` touches CuPy."""
