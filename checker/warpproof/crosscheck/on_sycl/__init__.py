"""Models beside real SYCL, on the CPU device of its runtime."""
