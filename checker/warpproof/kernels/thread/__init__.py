"""Symbolic execution of one arbitrary thread of an arbitrary block. What other threads may write is arbitrary."""
