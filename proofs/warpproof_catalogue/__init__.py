"""The theorems and findings that ship with warpproof, one file a topic, and all else that concerns a named library.

The checker finds this package by an entry point. The functions import on first use, as a proof needs none of them.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warpproof.crosscheck import DevicePair, Pair, SyclPair
    from warpproof.reports import Coverage


def covered() -> "Coverage":
    from warpproof_catalogue.coverage import COVERAGE

    return COVERAGE


def reference_pairs() -> list["Pair"]:
    from warpproof_catalogue.references import PAIRS

    return PAIRS


def device_pairs() -> list["DevicePair"]:
    from warpproof_catalogue.device_calls import headers, intrinsics

    return [*intrinsics.intrinsic_pairs(), *headers.header_pairs()]


def sycl_pairs() -> list["SyclPair"]:
    from warpproof_catalogue.device_calls import sycl

    return sycl.sycl_pairs()


def sweep_pairs() -> list["DevicePair"]:
    from warpproof_catalogue.device_calls import sweeps

    return sweeps.sweep_pairs()
