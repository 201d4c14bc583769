"""Random C functions, compiled by g++, through PTX and through LLVM IR, must give the same values.

The executor runs each once on symbols, and its terms are then evaluated, so merging and symbolic indices are tested.
"""

import ctypes
import random
import shutil
import subprocess

import numpy as np
import pytest

from gpuspec.terms import evaluate
from warpproof.compiled.tasks import load_tasks
from warpproof.core.options import CompileOptions

TYPES = ["unsigned char", "signed char", "unsigned short", "short", "unsigned", "int", "U", "long long"]
EDGES = [0, 1, 2, 7, 31, 32, 63, 0x7F, 0x80, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63 - 1, 2**63, 2**64 - 1]
PRELUDE = """
using U = unsigned long long;
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define __ffs(x) __ffs(int(x))
#elif !defined(__CUDACC__)
#define __device__
static int __popcll(U x) { return __builtin_popcountll(x); }
static int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
static int __ffs(unsigned x) { return __builtin_ffs(x); }
static U __umul64hi(U a, U b) { return (unsigned __int128)a * b >> 64; }
#endif
#ifdef __CUDACC__
#define NOT_INLINED __noinline__
#else
#define NOT_INLINED __attribute__((noinline))
#endif
__device__ NOT_INLINED void mix(U* to, const U& from) { if (from & 4) *to ^= from >> 3; else *to += from; }
"""


class Writer:
    """Writes C without undefined behaviour: arithmetic is unsigned, and divisors and shift counts are guarded."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0

    def cell(self, depth):
        array, count = self.random.choice([("words", 4), ("halves", 8), ("bytes", 16)])
        return f"m.{array}[unsigned({self.expression(depth - 1)}) % {self.random.choice([count, count - 1])}]"

    def expression(self, depth):
        pick = self.random.choice
        if depth <= 0:
            return pick(
                ["a", "b", "c", "a", "b", "c", f"{pick(EDGES)}ull", f"{self.random.getrandbits(pick([4, 32]))}ull"]
            )
        x, y, kind = self.expression(depth - 1), self.expression(depth - 1 - pick([0, 1])), pick(TYPES)
        unsigned, signed = pick(["unsigned", "U"]), pick(["int", "long long", "short"])
        forms = [
            f"{unsigned}({x}) {pick('+-*&|^')} {unsigned}({y})",
            f"{unsigned}({x}) {pick('+-*&|^')} {unsigned}({y})",
            f"({kind}){x} {pick(['<', '<=', '==', '!=', '>'])} ({kind}){y}",
            f"({kind}){x} >> ({y} & 31)",
            f"{unsigned}({x}) << ({y} & 31)",
            f"{unsigned}({x}) {pick('/%')} ({unsigned}({y}) | 1)",
            f"({signed}){x} {pick('/%')} ({signed})({y} % 1000 + 1)",
            f"({kind}){x} {pick('/%')} {pick([3, 7, 10, 16, 641])}",
            f"({kind}){x} < 0 ? {y} : {self.expression(depth - 2)}",
            f"({x} & 1) {pick(['&&', '||'])} ({y} & 2)",
            f"{pick(['~', '!', '-', '__popcll', '__clz', '__ffs'])}({x})",
            f"__umul64hi({x}, {y})",
            f"({kind}){x}",
        ]
        return f"U({self.cell(depth) if self.random.random() < 0.1 else pick(forms)})"

    def statement(self, depth, in_loop=False):
        pick, value = self.random.choice, self.expression(self.random.randint(1, 3))
        condition = f"{self.expression(1)} {pick(['& 1', '& 8', '% 3', '> a'])}"
        match pick("==[[&?" + "ii(s" * (depth > 0)):
            case "=":
                return f"{pick('abc')} {pick(['=', '+=', '^='])} {value};"
            case "[":
                return f"{{ U v = {value}; {self.cell(2)} = v; }}"
            case "&":
                return f"mix({condition} ? &a : &b, c);"
            case "?":
                return f"if ({condition}) {pick(['break', 'continue']) if in_loop else f'return {value}'};"
            case "i":
                return f"if ({condition}) {self.block(depth - 1, in_loop)} else {self.block(depth - 1, in_loop)}"
            case "s":
                cases = (f"case {n}: {self.statement(0)} {pick(['break;', ''])}" for n in range(3))
                return f"switch ({value} & 3) {{ {' '.join(cases)} }}"
        self.loops += 1
        i = f"i{self.loops}"
        return f"for (unsigned {i} = {value} & 3; {i} < 3; ++{i}) {{ c += {i}; {self.block(depth - 1, True)} }}"

    def block(self, depth, in_loop=False):
        return f"{{ {' '.join(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 2)))} }}"

    def function(self, name, depth):
        memory = "volatile union { unsigned words[4]; unsigned short halves[8]; unsigned char bytes[16]; } m;"
        memory += " m.words[0] = a; m.words[1] = b; m.words[2] = c; m.words[3] = a >> 32;"
        body = "\n".join(self.statement(depth) for _ in range(3 * depth))
        result = f"{self.expression(4)} + a + 3 * b + 5 * c + m.words[0] + m.words[1] + m.words[2] + m.words[3]"
        return f'extern "C" __device__ U {name}(U a, U b, U c) {{\n{memory}\n{body}\nreturn {result};\n}}\n'


def native(source, folder):
    if shutil.which("g++") is None:
        pytest.skip("needs g++")
    (folder / "native.cpp").write_text(source)
    subprocess.run(["g++", "-w", "-shared", "-fPIC", "native.cpp", "-o", "native.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "native.so"))


@pytest.mark.parametrize(
    ("seed", "depth", "count"),
    [(1, 0, 40), (2, 1, 20), pytest.param(3, 2, 8, marks=pytest.mark.slow)],
    ids=["expressions", "flat", "nested"],
)
@pytest.mark.parametrize("arch", ["sm_90", "host", pytest.param("gfx90a", marks=pytest.mark.slow)])
def test_both_builds_agree_with_gcc(compiler_for, tmp_path, arch, seed, depth, count):
    compiler_for(arch)
    writer = Writer(seed)
    source = PRELUDE + "".join(writer.function(f"f{n}", depth) for n in range(count))
    claims = "".join(
        f"WP_CLAIM(f{n}, U a, U b, U c, U y) {{ WP_ASSERT_EQ(f{n}(a, b, c), y); }}\n" for n in range(count)
    )
    file = tmp_path / ("claims.cu" if arch == "sm_90" else "claims.cpp")
    file.write_text(f"#include <warpproof.cuh>\n{source}{claims}")
    library, draw = native(source, tmp_path), np.random.default_rng(seed)
    for task in load_tasks(file, CompileOptions(arch=arch)):
        function = getattr(library, task.draft.name)
        function.argtypes, function.restype = [ctypes.c_uint64] * 3, ctypes.c_uint64
        for obligation in task.build().obligations:
            variables = [each.variables[0] for each in obligation.inputs]
            roots = [obligation.witness, *[check.fails for check in obligation.checks]]
            for _ in range(10):
                point = [
                    EDGES[draw.integers(len(EDGES))]
                    if draw.random() < 0.4
                    else int(draw.integers(2**64, dtype=np.uint64))
                    for _ in range(3)
                ]
                wanted = function(*point)
                reached, *failed = evaluate(roots, dict(zip(variables, [*point, wanted], strict=True)))
                assert reached and not any(failed), (task.draft.name, obligation.build, point)
            assert any(evaluate(roots, dict(zip(variables, [*point, wanted ^ 1], strict=True)))[1:])
