"""Division that makes one bit in each iteration, replaced by the quotient and remainder that it computes.

`stages` defines long division. `guesses` finds, from samples, which terms seem to hold one of its values. `lemmas` has
a solver prove each guess from the few before it, and uses only those that are proved.
"""

from warpproof.prover.long_division.guesses import guess_readings, likely_divisors
from warpproof.prover.long_division.lemmas import Lemmas, replace_proved

__all__ = ["Lemmas", "guess_readings", "likely_divisors", "replace_proved"]
