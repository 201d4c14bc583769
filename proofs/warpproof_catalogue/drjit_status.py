"""Dr.Jit's tagged values. Each 64-bit access is one step, and the steps of different halves come in any order."""

from typing import TypeVar

from gpuspec import UInt, any_of, boolean, drjit, implies, select, u16, u32, u64
from warpproof import Finding, arbitrary, assume, check, claim

T = TypeVar("T", bound=UInt)


@claim(over={"T": (u16, u32, u64)})
def status_round_trip_exact_domain(value: T, status: u32) -> None:
    """A load gives back the value, and also the status unless it exceeds 65535 beside a 16-bit value."""
    got, got_status = drjit.load_with_status(drjit.store_with_status(value, status))
    check((got == value) & ((got_status == status) == ((status <= u16.max) | (value.width > 16))))


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="Beside a 16-bit value the status loses its top half, so 65536 reads as 0, which means empty.",
        repair="status_round_trip_exact_domain",
    ),
)
def status_survives_beside_a_16_bit_value(value: u16, status: u32) -> boolean:
    """Every uint32_t status comes back."""
    return drjit.load_with_status(drjit.store_with_status(value, status))[1] == status


def torn_read(first: tuple[u64, u32], second: tuple[u64, u32]) -> tuple[u64, u32]:
    """A load whose halves come from two different stores."""
    return drjit.load_with_status((drjit.store_with_status(*first)[0], drjit.store_with_status(*second)[1]))


@claim
def torn_read_is_caught_when_statuses_differ(a: u64, a_status: u32, b: u64, b_status: u32) -> boolean:
    """Halves of two stores with nonzero statuses read as status 0 if and only if the statuses differ."""
    assume((a_status != 0) & (b_status != 0))
    return (torn_read((a, a_status), (b, b_status))[1] == 0) == (a_status != b_status)


def read_is_whole(statuses: list[u32]) -> boolean:
    """Stores go to an empty slot, and each half of a load sees any of them: this covers every interleaving."""
    stores = [(u64(0), u32(0))] + [(arbitrary(u64, f"value_{i}"), status) for i, status in enumerate(statuses, 1)]
    slots = [drjit.store_with_status(*store) for store in stores]
    halves = []
    for half, name in enumerate(("low_half_sees", "high_half_sees")):
        seen = arbitrary(u32, name)
        assume(seen < len(slots))
        halves.append(select(seen, [slot[half] for slot in slots]))
    got, got_status = drjit.load_with_status(tuple(halves))
    return implies(got_status != 0, any_of((got == value) & (got_status == status) for value, status in stores))


@claim
def status_protocol_never_yields_a_torn_value(partial: u32, final: u32) -> boolean:
    """If the two stores use different statuses, a load that reports a status has that store's whole value."""
    assume(partial != final)
    return read_is_whole([partial, final])


@claim(
    expect="refuted",
    finding=Finding(
        kind="precondition",
        consequence="If a status is reused for a new value, a load can join halves of both and report it as valid.",
        repair="status_protocol_never_yields_a_torn_value",
    ),
)
def status_can_be_reused(status: u32) -> boolean:
    """Two stores with one status never yield a torn value."""
    return read_is_whole([status, status])
