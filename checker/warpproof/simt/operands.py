"""Reading an instruction's operands, and writing its results."""

from gpuspec.terms import TRUE, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.obligation import UNSET_VARIABLE
from warpproof.simt.groups import Group, PerThread, per_thread
from warpproof.simt.memory.offsets import address
from warpproof.simt.memory.regions import AddressSpace, Pointee, Region
from warpproof.simt.program import (
    Address,
    AddressOf,
    Apply,
    Destination,
    Operand,
    Register,
    SpaceCast,
    Special,
    Unpredictable,
    Variable,
)
from warpproof.simt.special import U32, Coordinates
from warpproof.simt.states import State


def _unpredictable(value: Unpredictable, group: Group) -> PerThread:
    return per_thread(
        {thread: nondeterministic("overapproximation", value.description, value.sort) for thread in group.paths}
    )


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
                    registers[operand.number] = state.group.fresh(UNSET_VARIABLE, operand.sort)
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
                return self._memory.start(self.region_of(operand.variable, state))
            case SpaceCast():
                cast = self._memory.to_generic if operand.to_generic else self._memory.from_generic
                return state.group.map(lambda x: cast(x, operand.space), self.read(operand.address, state))

    def places(self, place: Address, state: State) -> PerThread | Pointee:
        """Each thread's generic address; or, for a variable that is named, the one place of them all."""
        if isinstance(place.base, Variable):
            return Pointee(TRUE, self.region_of(place.base, state), address(place.displacement))

        def generic(pointer: Term) -> Term:
            moved = T.add(pointer, const(pointer.sort, place.displacement))
            return self._memory.to_generic(T.resize(moved, 64), place.space)

        return state.group.map(generic, self.read(place.base, state))
