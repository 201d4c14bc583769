"""Solvers, each in a process that can be killed. `session.Session` is the way in.

This file stays empty of imports, so that a solver's process starts without NumPy.
"""
