"""Typed values, in which a model reads like the C that it describes."""
