"""CUDA through clang and the LLVM front end, as a second opinion on NVIDIA's compiler and the PTX front end.

The product reads CUDA only as PTX, so the few intrinsics of NVPTX that the cases need are decoded here.
"""

from functools import partial
from unittest import mock

from gpuspec.ptx import warp
from gpuspec.terms import BOOL, const
from gpuspec.terms import build as T
from warpproof.compiled import tasks
from warpproof.compiled.units import LlvmUnit
from warpproof.frontends.cpp import clang
from warpproof.frontends.llvm import compiler, program
from warpproof.frontends.llvm.decoding import collectives, intrinsics, library, transfers
from warpproof.frontends.llvm.decoding.builder import U32, Leaf, into
from warpproof.frontends.llvm.decoding.frame import Platform
from warpproof.frontends.llvm.toolchains import Toolchain
from warpproof.frontends.ptx.targets import cuda_target
from warpproof.simt import program as ir

SPECIALS = {"tid": "thread_index", "ntid": "block_size", "ctaid": "block_index", "nctaid": "grid_size"}
BLOCK_VOTES = {"popc": (collectives.count, U32), "and": (T.all_of, BOOL), "or": (T.any_of, BOOL)}
OPERATIONS = {
    **{f"{name}{suffix}": each for name, each in library.EXACT.items() for suffix in ("", "f")},
    **{"min": "llvm.smin", "max": "llvm.smax", "umin": "llvm.umin", "umax": "llvm.umax", "abs": "llvm.abs"},
    **{"llmin": "llvm.smin", "llmax": "llvm.smax", "ullmin": "llvm.umin", "ullmax": "llvm.umax"},
    **{"umulhi": "mul_hi.u", "umul64hi": "mul_hi.u", "mulhi": "mul_hi.s", "mul64hi": "mul_hi.s"},
    **{"popc": "llvm.ctpop", "clz": "llvm.ctlz", "brev": "llvm.bitreverse"},
}


def in_warp(name, call, frame, sort=None, rule=None, **details):
    """The member mask comes first."""
    mask, *sources = map(frame.defined, call.operands)
    results = [frame.out.register(sort)] if sort else []

    def function(members, values):
        return {lane: (rule(lane, named, *values),) for lane, named in members.items()}

    frame.out.emit(
        ir.WarpOperation(
            name=name,
            label=name.partition(".")[0],
            destinations=tuple(map(into, results)),
            sources=tuple(sources),
            mask=mask,
            function=function if rule else None,
            **details,
        )
    )
    return tuple(map(Leaf, results))


def shuffle(mode, call, frame):
    def rule(lane, mask, values, b, c):
        return warp.shfl(mode, lane, values, b[lane], c[lane], mask)[0]

    return in_warp(f"shfl.{mode}", call, frame, U32, rule)


def vote(mode, call, frame):
    sort = U32 if mode == "ballot" else BOOL
    return in_warp(f"vote.{mode}", call, frame, sort, lambda _, mask, votes: warp.vote(mode, votes, mask))


def barrier(call, frame):
    frame.out.emit(ir.Barrier(name="bar.sync", number=frame.defined(call.operands[0])))
    return ()


def block_vote(reduce, sort, call, frame):
    _, votes = frame.arguments(call, U32, BOOL)
    return (Leaf(collectives.block_vote("bar.red", frame, votes, reduce, sort, orders=True)),)


def giving(operand):
    return lambda *_: (Leaf(operand),)


def same_bits(call, frame):
    return frame.leaves(call.operands[0])


DECODERS = {
    **{
        f"read.ptx.sreg.{register}.{letter}": giving(ir.Special(kind, axis))
        for register, kind in SPECIALS.items()
        for axis, letter in enumerate("xyz")
    },
    "read.ptx.sreg.warpsize": giving(const(U32, 32)),
    **{f"shfl.sync.{mode}": partial(shuffle, mode) for mode in ("up", "down", "bfly", "idx")},
    **{f"vote.{mode}.sync": partial(vote, mode) for mode in ("all", "any", "uni", "ballot")},
    "bar.warp.sync": partial(in_warp, "__syncwarp", orders_memory=True),
    "barrier.cta.sync.aligned.all": barrier,
    **{f"barrier.cta.red.{name}.aligned.all": partial(block_vote, *each) for name, each in BLOCK_VOTES.items()},
    "activemask": lambda call, frame: (Leaf(collectives.active_lanes(frame)),),
    **dict.fromkeys(("membar.cta", "membar.gl", "membar.sys"), transfers.fence),
    **{f"__nv_{name}": intrinsics.operation(each) for name, each in OPERATIONS.items()},
    **{f"__nv_{a}_as_{b}": same_bits for kind in ("int", "uint") for a, b in ((kind, "float"), ("float", kind))},
    "vprintf": intrinsics.unpredictable("the result of printing"),
    "__assertfail": intrinsics.failure("an assert() fails"),
}


def decoder(name):
    return DECODERS.get(intrinsics.base_name(name).removeprefix("llvm.nvvm."))


NVPTX = Platform(
    triple="nvptx64",
    target=cuda_target("sm_90"),
    spaces={0: "local", 1: "global", 3: "shared", 4: "const", 5: "local"},
    exclusive_spaces=(3,),
    functions=decoder,
)


def toolchain(*_):
    found = clang.find_clang("comparing the front ends")
    target = ["--cuda-device-only", "--cuda-gpu-arch=sm_90", "--cuda-feature=+ptx80"]
    return Toolchain(found, [*clang.cuda_flags(found), *target, "-c", "-emit-llvm", "-gline-tables-only"], "CUDA")


def load_tasks(path, options):
    """Raises `CompileError` where clang refuses the file."""

    def load_unit(source, name, options):
        return LlvmUnit(compiler.compile_unit(source, name, options), options.arch)

    with (
        mock.patch.object(tasks, "load_unit", load_unit),
        mock.patch.multiple(compiler, toolchain_for=toolchain, platform_of=lambda _: NVPTX),
        mock.patch.dict(compiler._PLATFORM_NOTES, nvptx64=[]),
        mock.patch.object(program, "platform_of", lambda _: NVPTX),
    ):
        return tasks.load_tasks(path, options)
