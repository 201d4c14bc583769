"""Results of every kind, as the prover makes them."""

from dataclasses import replace

from warpproof.core.coverage import Coverage, CoveredFunction, FoundByReading
from warpproof.core.results import (
    Choice,
    Counterexample,
    Exploration,
    FailureKind,
    Finding,
    LaneOutcome,
    LaunchFault,
    LaunchThread,
    Location,
    Result,
    Routing,
    Shown,
    ValueRange,
    Verdict,
)
from warpproof.core.results_file import Run

PROOF = Result(
    name="swap_reverses_bytes",
    verdict=Verdict.PROVED,
    method="bit-blasting",
    seconds=0.25,
    location=Location("proofs/bytes.py", 4, "def swap_reverses_bytes(x: u32):"),
    origin="catalogue",
    description="The selector 0x0123 reverses a word.",
    statement="def swap_reverses_bytes(x: u32):\n    return swap(swap(x)) == x",
    assumptions=["assume(x != 1)"],
    lemmas=["scale_is_exact"],
    trusts=["the rewriter"],
    models=["cuda.byte_perm", "cuda.prmt"],
    routings=[Routing("bytes", "byte_perm", [3, 2, 1, 0])],
    tools={"z3": "4.13.0"},
    cached=True,
)
LEMMA = Result(name="scale_is_exact[f32]", verdict=Verdict.PROVED, location=Location("proofs/scale.py", 20))
FINDING = Result(
    name="scale_takes_zero",
    verdict=Verdict.REFUTED,
    expected=Verdict.REFUTED,
    location=Location("proofs/scale.py", 9),
    finding=Finding(kind="bug", consequence="Every scaled value is lost.", repair="scale_is_exact"),
    counterexample=Counterexample(
        inputs={"amax": "0x3f800000", "unused": "0x0"},
        types={"amax": "f32", "unused": "u32"},
        irrelevant=["unused"],
        location=Location("proofs/scale.py", 11, "return scale(amax) == wanted"),
        got=Shown("f32", "0x80000001"),
        wanted=Shown("f32", "0x0"),
        first_failing=True,
    ),
)
WARP_FAILURE = Result(
    name="row_sum",
    verdict=Verdict.REFUTED,
    method="bit-blasting",
    seconds=1.5,
    origin="cuda",
    arch="sm_90",
    compile_args=["-I", "include"],
    location=Location("kernels/sum.cu", 10, "WP_CLAIM_THREADS(row_sum, 4, const int* x) {"),
    routings=[Routing("lanes", "shfl.bfly", [2, 3, 0, 1]), Routing("lanes", "shfl.up", [0, 0, 1, 2])],
    counterexample=Counterexample(
        inputs={"x": ["0x5", "0x5", "0x0", "0xffffffff"], "x[70000]": "0x80000000"},
        types={"x": "s32"},
        irrelevant=["x[2]"],
        message="the sum is wrong",
        location=Location("kernels/sum.cu", 14, "WP_ASSERT_EQ(sum, total);"),
        got=Shown("s32", "0xfffffffe"),
        wanted=Shown("s32", "0x9"),
        thread=1,
        lanes=[
            LaneOutcome(lane=i, failed=bool(i % 2), got=Shown("s32", "0xfffffffe" if i % 2 else "0x9"), wanted=wanted)
            for i, wanted in enumerate([Shown("s32", "0x9")] * 4)
        ],
        choices=[Choice("uninitialised shared memory", "unspecified", 3, "0x2a", 7)],
        build="debug",
    ),
)
TIMEOUT = Result(
    name="big_product",
    verdict=Verdict.UNKNOWN,
    message="the time limit of 60 s ran out",
    hint="raise --timeout",
    location=Location("kernels/sum.cu", 30),
    message_location=Location("kernels/sum.cu", 32, "WP_ASSERT(a * b == b * a);"),
    origin="cuda",
)
STORE = Location("kernels/rows.cu", 12, "y[i] = x[i] * factor;")
LOAD = Location("kernels/rows.cu", 9, "float left = y[i - 1];")
RACE = Result(
    name="rows_are_safe",
    verdict=Verdict.REFUTED,
    location=Location("proofs/rows.py", 7),
    counterexample=Counterexample(
        inputs={"rows": "0x2", "cols": "0x101", "x": [hex(i % 300) for i in range(4000)]},
        types={"rows": "s32", "cols": "s32", "x": "u32"},
        message="a race on y",
        location=STORE,
        cause="race",
        first_failing=True,
        launch=LaunchFault(
            kernel="scale",
            grid=[70000, 2, 1],
            block=[256, 1, 1],
            shared_bytes=64,
            threads=[
                LaunchThread(block=[0, 0, 0], thread=[255, 0, 0], action="read", location=LOAD),
                LaunchThread(block=[5, 1, 0], thread=[3, 0, 0], action="write", location=STORE),
            ],
            buffer="y",
            index=256,
            length=514,
            wrapped=Location("kernels/rows.cu", 8, "int i = row * cols + col;"),
        ),
    ),
)
NOW_PROVED = Result(name="was_broken", verdict=Verdict.PROVED, expected=Verdict.REFUTED)
SKIPPED = Result(name="tied_to_header", verdict=Verdict.SKIPPED, message="needs math.cuh")
MODEL_CHECK = Result(
    name="cuda.byte_perm",
    verdict=Verdict.SAMPLED,
    kind="crosscheck",
    method="on the GPU",
    samples=1000,
    models=["cuda.byte_perm"],
)
CLAIM_CHECK = replace(
    PROOF, verdict=Verdict.SAMPLED, kind="crosscheck", method="claim sampled", samples=200, cached=False, routings=[]
)
COVERAGE = Coverage(
    functions=[
        CoveredFunction(header="a.h", function="perm", models=["cuda.byte_perm"], tied=["CUDA"], read=["SYCL"]),
        CoveredFunction(header="a.h", function="word", reason="A type alias."),
    ],
    found_by_reading=[FoundByReading(header="a.h", function="query", kind="bug", consequence="It writes nothing.")],
)
RUN = Run(
    [PROOF, LEMMA, FINDING, WARP_FAILURE, TIMEOUT, NOW_PROVED, SKIPPED, MODEL_CHECK, CLAIM_CHECK],
    tools={"warpproof": "0.1.0", "nvrtc": "13.0"},
    coverage=COVERAGE,
)

MARKUP = "</noscript></pre><script>window.ran=1</script> \"'><img src=x> a|b [bold red]c[/] ``` *d* [e](f) {0} ]]> &lt;"
INVISIBLE, INVISIBLE_AS_TEXT = "\x1b[2J\x00\r\u202e\udc80\uffff!", r"\x1b[2J\x00\r\u202e\udc80\uffff!"


def run_saying(words):
    """A run that holds these words in every field of free text."""
    place = Location(f"{words}.cu", 1, words)
    side = Shown(words, "0x1")
    example = Counterexample(
        inputs={words: "0x1"},
        types={words: "f32"},
        message=words,
        location=place,
        got=side,
        wanted=side,
        thread=0,
        lanes=[LaneOutcome(lane=i, failed=True, got=side, wanted=side) for i in range(2)],
        choices=[Choice(words, words, 1, "0x1")],
    )
    failure = Result(
        name=words,
        verdict=Verdict.REFUTED,
        counterexample=example,
        location=place,
        routings=[Routing("bytes", words, [0, 1, 2, 3]), Routing("lanes", words, [1, 0])],
        finding=Finding(kind="bug", consequence=words, repair=words),
        tools={words: words},
        **dict.fromkeys(("method", "hint", "arch", "description", "statement"), words),
        **{
            name: [words]
            for name in ("assumptions", "lemmas", "trusts", "models", "compile_args", "caveats", "warnings")
        },
    )
    threads = [LaunchThread(block=[0, 0, 0], thread=[0, 0, 0], action=words, location=place)] * 2
    launch = LaunchFault(
        kernel=words, grid=[1, 1, 1], block=[1, 1, 1], threads=threads, buffer=words, index=1, length=1, wrapped=place
    )
    explored = Exploration(
        kinds=[FailureKind(classes={words: words}, counterexample=example)],
        kinds_note=words,
        ranges=[[ValueRange(words, words, "0x0", "0x1")]],
        ranges_note=words,
    )
    failure = replace(failure, counterexample=replace(example, launch=launch), checked=[words])
    others = [
        replace(failure, expected=Verdict.REFUTED, counterexample=example, exploration=explored),
        *(
            replace(failure, verdict=verdict, counterexample=None, message=words)
            for verdict in (Verdict.PROVED, Verdict.ERROR, Verdict.SKIPPED)
        ),
    ]
    coverage = Coverage(
        functions=[CoveredFunction(header=words, function=words, models=[words], tied=[words])],
        found_by_reading=[FoundByReading(header=words, function=words, kind="bug", consequence=words)],
    )
    return Run([failure, *others], tools={words: words}, coverage=coverage)
