"""Compiling, parsing and decoding. No front end imports another."""
