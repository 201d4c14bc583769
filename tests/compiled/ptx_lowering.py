"""From the judge's language to PTX text.

A warp of the program is the first lanes of a real one. The other lanes exit at once, and the rest are renumbered.
"""

from itertools import count

from simt import language as source
from warpproof.frontends.ptx.parsing.module import Module
from warpproof.frontends.ptx.program import PtxProgram

ARITHMETIC = {"+": "add.u32", "*": "mul.lo.u32", "&": "and.b32", "^": "xor.b32", ">>": "shr.u32"}
COMPARISONS = {"==": "eq", "<": "lt"}
ATOMICS = {"add": "add.u32", "max": "max.u32", "exch": "exch.b32"}


class _Writer:
    def __init__(self):
        self.lines = []
        self.serials = count(source.REGISTERS)

    def result(self, opcode, *operands, kind="r"):
        register = f"%{kind}{next(self.serials)}"
        self.lines.append(f"{opcode} {', '.join([register, *map(str, operands)])};")
        return register

    def value(self, expression):
        match expression:
            case int():
                return self.result("mov.u32", expression)
            case source.Register(number):
                return f"%r{number}"
            case source.Binary(name, left, right) if name in ARITHMETIC:
                return self.result(ARITHMETIC[name], self.value(left), self.value(right))
            case source.Binary(name, left, right):
                holds = self.result(f"setp.{COMPARISONS[name]}.u32", self.value(left), self.value(right), kind="p")
                return self.result("selp.u32", 1, 0, holds)
            case source.Select(condition, yes, no):
                return self.result("selp.u32", self.value(yes), self.value(no), self.condition(condition))
        return f"%{expression}"

    def condition(self, expression):
        return self.result("setp.ne.u32", self.value(expression), 0, kind="p")

    def address(self, array, expression):
        index = self.value(expression)
        if array.space == "shared":
            return f"[{self.result('mad.lo.u32', index, 4, self.result('mov.u32', array.name))}]"
        self.lines.append(f"@{self.result('setp.ge.u32', index, array.length, kind='p')} trap;")
        base = self.result("ld.param.u64", f"[{array.name}]", kind="rd")
        return f"[{self.result('mad.wide.u32', index, 4, base, kind='rd')}]"

    def write(self, opcode, *operands):
        self.lines.append(f"{opcode} {', '.join(map(str, operands))};")

    def body(self, body):
        for statement in body:
            self.statement(statement)

    def statement(self, statement):
        order, label, value = ".volatile" * getattr(statement, "volatile", False), f"L{next(self.serials)}", self.value
        match statement:
            case source.Assign(target, expression):
                self.write("mov.u32", value(target), value(expression))
            case source.Load(target, array, index):
                self.write(f"ld{order}.{array.space}.u32", value(target), self.address(array, index))
            case source.Store(array, index, expression):
                self.write(f"st{order}.{array.space}.u32", self.address(array, index), value(expression))
            case source.Atomic(target, operation, array, index, expression):
                opcode = f"atom.{array.space}.{ATOMICS[operation]}"
                self.write(opcode, value(target), self.address(array, index), value(expression))
            case source.Fence():
                self.write("membar.cta")
            case source.If(condition, then, otherwise):
                self.write(f"@!{self.condition(condition)} bra", f"{label}_else")
                self.body(then)
                self.lines += [f"bra {label}_end;", f"{label}_else:"]
                self.body(otherwise)
                self.lines.append(f"{label}_end:")
            case source.While(condition, body):
                self.lines.append(f"{label}:")
                self.write(f"@!{self.condition(condition)} bra", f"{label}_end")
                self.body(body)
                self.lines += [f"bra {label};", f"{label}_end:"]
            case source.Exit():
                self.write("exit")
            case source.Barrier(number, warps, aligned):
                self.write("bar.sync" if aligned else "barrier.sync", value(number), *([32 * warps] if warps else []))
            case source.SyncWarp(mask):
                self.write("bar.warp.sync", value(mask))
            case source.Shuffle(mask, target, expression, lane):
                self.write("shfl.sync.idx.b32", value(target), value(expression), value(lane), 31, value(mask))
            case source.Ballot(mask, target, condition):
                self.write("vote.sync.ballot.b32", value(target), self.condition(condition), value(mask))
            case source.Assert(condition):
                self.write("// warpproof.assert", 1, value(condition))


def ptx_of(program):
    writer = _Writer()
    writer.body(program.body)
    registers = next(writer.serials)
    pointers = [f".param .u64 {array.name}" for array in program.arrays if array.space == "global"]
    return "\n".join(
        [
            ".version 8.0\n.target sm_90\n.address_size 64",
            *[f".shared .align 4 .b8 {a.name}[{4 * a.length}];" for a in program.arrays if a.space == "shared"],
            f".visible .entry kernel({', '.join(['.param .u32 given', *pointers])}) {{",
            f".reg .b32 %input, %thread, %lane, %r<{registers}>;",
            f".reg .b64 %rd<{registers}>;\n.reg .pred %spare, %p<{registers}>;",
            "ld.param.u32 %input, [given];\nmov.u32 %lane, %laneid;",
            f"setp.ge.u32 %spare, %lane, {program.lanes};\n@%spare exit;",
            "mov.u32 %thread, %tid.x;\nshr.u32 %thread, %thread, 5;",
            f"mad.lo.u32 %thread, %thread, {program.lanes}, %lane;",
            *[f"mov.u32 %r{number}, 0;" for number in range(source.REGISTERS)],
            *writer.lines,
            "ret;\n}",
        ]
    )


class LoweredToPtx(PtxProgram):
    def __init__(self, program):
        super().__init__(Module(ptx_of(program), "a random program"))
        warps, lanes = divmod(program.threads - 1, program.lanes)
        self.threads = 32 * warps + lanes + 1
