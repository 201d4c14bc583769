"""Operands, and the regions of a program's variables."""

from dataclasses import dataclass, field

from gpuspec.terms import INT, Term, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from warpproof.core.results import Location
from warpproof.kernels.coordinates import Coordinates
from warpproof.kernels.pointers import SHARED_WINDOW, Region, Regions, symbolic_address
from warpproof.kernels.thread.state import Slots, State
from warpproof.simt import program as ir


@dataclass(eq=False)
class Frame:
    routine: ir.Routine
    variables: dict[ir.Variable, Region] = field(default_factory=dict)  # its own locals and parameters
    depth: int = 0
    called_at: Location | None = None


def write(destination: ir.Destination, state: State, value: Term) -> None:
    for into in destination:
        state.slots[into.register.number] = value if into.convert is None else into.convert(value)


class Operands:
    def __init__(self, coordinates: Coordinates, regions: Regions, slots: Slots) -> None:
        self.variables: dict[Region, ir.Variable] = {}  # of the regions that are not private
        self._coordinates, self._regions, self._slots = coordinates, regions, slots
        self._shared: dict[ir.Variable | None, Region] = {}  # dynamic shared memory under None

    def _region(self, variable: ir.Variable) -> Region:
        is_dynamic = variable.space == "shared" and variable.size is None
        name = f"address {len(self._regions.by_base)}, of {variable.symbol}"
        region = Region(
            name=variable.description,
            space=variable.space,
            size=self._coordinates.shared_bytes if is_dynamic else const(INT, variable.size or 0),
            alignment=variable.alignment,
            base=symbolic_address(name, 32 if variable.space == "shared" else 64, variable.alignment),
        )
        return self._regions.add(region)

    def region_of(self, variable: ir.Variable, frame: Frame) -> Region:
        if variable.space in ("local", "param"):
            if variable not in frame.variables:
                frame.variables[variable] = self._region(variable)
            return frame.variables[variable]
        key = None if variable.space == "shared" and variable.size is None else variable
        if key not in self._shared:
            self._shared[key] = self._region(variable)
            self.variables[self._shared[key]] = variable
        return self._shared[key]

    def read(self, operand: ir.Operand, frame: Frame, state: State) -> Term:
        match operand:
            case ir.Register():
                if operand.number not in state.slots:
                    state.slots[operand.number] = self._slots.uninitialised(operand.sort)
                return state.slots[operand.number]
            case Term():
                return operand
            case ir.Apply():
                return operand.function(*[self.read(each, frame, state) for each in operand.operands])
            case ir.Special():
                return self._coordinates.read(operand)
            case ir.Unpredictable():
                return nondeterministic("overapproximation", operand.description, operand.sort)
            case ir.AddressOf():
                return self.region_of(operand.variable, frame).address
            case ir.SpaceCast():
                address = self.read(operand.address, frame, state)
                if operand.space != "shared":
                    return address
                return (T.add if operand.to_generic else T.sub)(address, T.resize(SHARED_WINDOW, address.sort.width))
