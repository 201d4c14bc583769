"""Each term's sum of bits against its value at every input."""

import numpy as np
import pytest

from gpuspec.terms import BOOL, bits, make, postorder
from spec.terms.brute_force import on_every_input
from spec.terms.random_terms import Recipes
from warpproof.prover.bit_sums import BitSums


def check_sums(roots):
    terms = [term for term in postorder(roots) if term.sort.kind in ("bits", "bool")]
    columns = {term: column.astype(np.int64) for term, column in zip(terms, on_every_input(terms), strict=True)}
    reader, atoms = BitSums(), []
    sums = reader.read(postorder(roots), {}, lambda: None)

    def value(total):
        return sum(weight * (atoms[monomial[0]] if monomial else 1) for monomial, weight in total.terms.items())

    for kind, *details in reader._atoms:
        if kind == "parity":
            atoms.append(sum(atoms[atom] for atom in details[0]) & 1)
        elif kind == "and":
            first, second = details[0]
            atoms.append(value(first) & value(second))
        else:
            atoms.append((value(details[1]) if kind == "bit" else columns[kind]) >> details[0] & 1)
    for term in terms:
        got = value(sums[term])
        assert np.all((got if term.sort is BOOL else got & term.sort.mask) == columns[term]), term


@pytest.mark.parametrize("width", [3, 4, 6])
def test_a_sum_of_bits_has_its_terms_value(width):
    for serial in range(150):
        recipes = Recipes(serial, make, (width,))
        check_sums([recipes.term(bits(width), 3), recipes.term(BOOL, 2)])
