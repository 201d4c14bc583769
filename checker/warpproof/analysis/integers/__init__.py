"""Bit-vector terms as polynomials over the integers, which is how index arithmetic is best understood."""
