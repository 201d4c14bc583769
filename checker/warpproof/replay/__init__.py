"""Saved counterexamples: running them again, and writing them out as regression tests."""
