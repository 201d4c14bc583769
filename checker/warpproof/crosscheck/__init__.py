"""Cross-checks: models and claims against running code, on the CPU and on a GPU."""
