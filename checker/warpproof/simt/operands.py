"""Reading an instruction's operands, and writing its results."""

from gpuspec.terms import TRUE, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import choice
from warpproof.simt.groups import Group, PerThread, per_thread
from warpproof.simt.memory.offsets import address
from warpproof.simt.memory.regions import SHARED_WINDOW, AddressSpace, Pointee, Region
from warpproof.simt.program import (
    Address,
    AddressOf,
    Apply,
    Destination,
    Operand,
    Register,
    Space,
    SpaceCast,
    Special,
    Unpredictable,
    Variable,
)
from warpproof.simt.special import U32, Coordinates
from warpproof.simt.states import State


def _window(space: Space | None) -> int:
    """A generic address, less the same address within its space."""
    return SHARED_WINDOW if space == "shared" else 0


def _unpredictable(value: Unpredictable, group: Group) -> PerThread:
    return per_thread({thread: choice("overapproximation", value.description, value.sort) for thread in group.paths})


def write(destination: Destination, state: State, values: PerThread) -> None:
    for into in destination:
        converted = values if into.convert is None else state.group.map(into.convert, values)
        state.frame.registers[into.register.number] = converted


class Operands:
    def __init__(self, memory: AddressSpace, coordinates: Coordinates) -> None:
        self._memory, self._coordinates = memory, coordinates

    def region_of(self, variable: Variable, state: State) -> Region:
        variables = state.frame.variables
        if variable not in variables:
            variables[variable] = self._memory.declare(variable)
        return variables[variable]

    def read(self, operand: Operand, state: State) -> PerThread:
        match operand:
            case Register():
                registers = state.frame.registers
                if operand.number not in registers:
                    registers[operand.number] = state.group.fresh("an uninitialised variable", operand.sort)
                return registers[operand.number]
            case Term():
                return operand
            case Apply():
                return state.group.map(operand.function, *[self.read(each, state) for each in operand.operands])
            case Special():
                known = self._coordinates.read(operand)
                size = Unpredictable("the size of dynamic shared memory", U32)
                return _unpredictable(size, state.group) if known is None else known
            case Unpredictable():
                return _unpredictable(operand, state.group)
            case AddressOf():
                region = self.region_of(operand.variable, state)
                return address(self._memory.base(region) - _window(region.space))
            case SpaceCast():
                shift = _window(operand.space) if operand.to_generic else -_window(operand.space)
                return state.group.map(lambda x: T.add(x, const(x.sort, shift)), self.read(operand.address, state))

    def places(self, place: Address, state: State) -> PerThread | Pointee:
        """Each thread's generic address; or, for a variable that is named, the one place of them all."""
        if isinstance(place.base, Variable):
            return Pointee(TRUE, self.region_of(place.base, state), address(place.displacement))

        def generic(pointer: Term) -> Term:
            moved = T.add(pointer, const(pointer.sort, place.displacement))
            return T.add(T.resize(moved, 64), address(_window(place.space)))

        return state.group.map(generic, self.read(place.base, state))
