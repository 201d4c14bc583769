"""Threads, paths, barriers, memory and races. It runs a `program.Program`, and knows no instruction set or prover."""
