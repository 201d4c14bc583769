"""From the judge's language to what the executor runs. The parameters are the input, then the global arrays."""

from functools import partial

from gpuspec.terms import bits, const
from gpuspec.terms import build as T
from gpuspec.tracing import nondeterministic
from simt import language as source
from warpproof.core.results import Location
from warpproof.simt import program as ir
from warpproof.simt.layout import lay_out
from warpproof.simt.target import Target

U32, U64 = bits(32), bits(64)
ZERO = const(U32, 0)
OPERATORS = {
    "+": T.add,
    "*": T.mul,
    "&": T.and_,
    "^": T.xor,
    ">>": T.lshr,
    "==": lambda a, b: T.from_bool(T.eq(a, b), U32),
    "<": lambda a, b: T.from_bool(T.ult(a, b), U32),
}
UPDATES = {"add": T.add, "max": T.umax, "exch": lambda old, new: new}


def _is_true(value):
    return T.ne(value, ZERO)


def _ballot(members, sources):
    def votes(mask):
        cast = [T.ite(T.and_(T.bit(mask, n), vote), const(U32, 1 << n), ZERO) for n, vote in sources[0].items()]
        return T.balanced(T.or_, cast, ZERO)

    return {lane: (votes(mask),) for lane, mask in members.items()}


def _shuffle(members, sources):
    def read(lane):
        value = nondeterministic("unspecified", "what a shuffle reads from an absent lane", U32)
        for other, offered in sources[0].items():
            picked = T.and_(T.eq(sources[1][lane], const(U32, other)), T.bit(members[lane], other))
            value = T.ite(picked, offered, value)
        return value

    return {lane: (read(lane),) for lane in members}


class Lowered:
    """A `simt.program.Program`."""

    name, has_line_table, is_unoptimised = "a random program", True, True

    def __init__(self, program):
        self.target = Target(lanes=program.lanes, releases_within_a_block=program.is_pipeline)
        self.threads = program.threads
        self._lines = {each: line for line, each in enumerate(source.statements(program.body), 1)}
        self._count = source.REGISTERS
        self._location = None
        self._block = entry = ir.BasicBlock()
        parameters, self._bases = [], {}
        self._input = self._parameter("input", U32, parameters)
        for array in program.arrays:
            if array.space == "global":
                self._bases[array] = self._parameter(array.name, U64, parameters)
            else:
                self._bases[array] = ir.AddressOf(ir.Variable(array.name, array.name, "shared", 4 * array.length, 16))
        for number in range(source.REGISTERS):
            self._emit(ir.Move, destination=self._into(source.Register(number)), source=ZERO)
        self._body([*program.body])
        self._emit(ir.Return)
        self._routine = lay_out("kernel", entry, tuple(parameters))

    def footprint(self, kernel):
        return ir.Footprint(static_shared_bytes=0, has_assertions=True)

    def routine(self, name):
        return self._routine

    def _emit(self, kind, **fields):
        self._block.instructions.append(kind(location=self._location, **fields))

    def _temporary(self, sort):
        self._count += 1
        return ir.Register(self._count, sort)

    def _parameter(self, name, sort, parameters):
        size, register = sort.width // 8, self._temporary(sort)
        parameters.append(ir.Variable(name, name, "param", size, size))
        place = ir.Address(parameters[-1], 0, "param")
        self._emit(ir.Load, destinations=((ir.Into(register),),), address=place, element_size=size)
        return register

    def _into(self, register):
        return (ir.Into(ir.Register(register.number, U32)),)

    def _compute(self, function, *operands):
        result = self._temporary(U32)
        self._emit(
            ir.Compute, destinations=((ir.Into(result),),), function=lambda *x: (function(*x),), sources=operands
        )
        return result

    def _value(self, expression):
        match expression:
            case int():
                return const(U32, expression)
            case source.Register(number):
                return ir.Register(number, U32)
            case source.Binary(operator, left, right):
                return self._compute(OPERATORS[operator], self._value(left), self._value(right))
            case source.Select(condition, yes, no):
                return self._compute(T.ite, self._condition(condition), self._value(yes), self._value(no))
        return {"input": self._input, "thread": ir.Special("thread_index")}[expression]

    def _condition(self, expression):
        return ir.Apply(_is_true, (self._value(expression),))

    def _mask(self, expression):
        return ir.Apply(partial(T.resize, width=self.target.lanes), (self._value(expression),))

    def _address(self, array, expression):
        index = self._value(expression)
        if array.space == "global":  # the executor takes a pointer's array to be as long as needed
            self._emit(ir.Require, condition=ir.Apply(T.ult, (index, const(U32, array.length))), message="an overrun")
        pointer = ir.Apply(
            lambda base, i: T.add(base, T.mul(T.resize(i, 64), const(U64, 4))), (self._bases[array], index)
        )
        return ir.Address(pointer, 0, array.space)

    def _fork(self, condition):
        self._emit(ir.Branch, condition=self._condition(condition))
        self._block.successors = [ir.BasicBlock(), ir.BasicBlock()]
        return list(self._block.successors)

    def _continue_in(self, block):
        self._block.successors = [block]
        self._block = block

    def _warp_operation(self, statement, name, **fields):
        self._emit(ir.WarpOperation, name=name, label=name, mask=self._mask(statement.mask), **fields)

    def _body(self, body):
        for statement in body:
            self._location = Location("random", self._lines[statement])
            self._statement(statement)

    def _statement(self, statement):
        order = "volatile" if getattr(statement, "volatile", False) else "weak"
        match statement:
            case source.Assign(target, value):
                self._emit(ir.Move, destination=self._into(target), source=self._value(value))
            case source.Load(target, array, index):
                place = self._address(array, index)
                self._emit(ir.Load, destinations=(self._into(target),), address=place, element_size=4, order=order)
            case source.Store(array, index, value):
                place = self._address(array, index)
                self._emit(ir.Store, address=place, values=(self._value(value),), element_size=4, order=order)
            case source.Atomic(target, operation, array, index, value):
                self._emit(
                    ir.Atomic,
                    destination=self._into(target),
                    address=self._address(array, index),
                    operands=(self._value(value),),
                    size=4,
                    operation=operation,
                    update=lambda old, given, space: UPDATES[operation](old, given),
                    commutes=operation != "exch",
                    is_integer_sum=operation == "add",
                )
            case source.Fence():
                self._emit(ir.Fence)
            case source.If(condition, then, otherwise):
                after = ir.BasicBlock()
                for block, body in zip(self._fork(condition), (then, otherwise), strict=True):
                    self._block = block
                    self._body(body)
                    self._continue_in(after)
            case source.While(condition, body):
                self._continue_in(header := ir.BasicBlock())
                self._block, after = self._fork(condition)
                self._body(body)
                self._continue_in(header)
                self._block = after
            case source.Exit():
                self._emit(ir.Exit)
                self._block = ir.BasicBlock()
            case source.Barrier(number, warps, aligned):
                count = None if warps is None else const(U32, warps * self.target.lanes)
                self._emit(
                    ir.Barrier, name=f"barrier {aligned}", number=self._value(number), count=count, aligned=aligned
                )
            case source.SyncWarp():
                self._warp_operation(statement, "__syncwarp", orders_memory=True)
            case source.Shuffle(_, target, value, lane):
                fields = {"destinations": (self._into(target),), "sources": (self._value(value), self._value(lane))}
                self._warp_operation(statement, "shuffle", function=_shuffle, **fields)
            case source.Ballot(_, target, condition):
                fields = {"destinations": (self._into(target),), "sources": (self._condition(condition),)}
                self._warp_operation(statement, "ballot", function=_ballot, **fields)
            case source.Assert(condition):
                self._emit(ir.Assert, condition=self._condition(condition), line=self._lines[statement])
