"""CUTLASS's gpu_generics.h."""

from warpproof.reports import FoundByReading
from warpproof_catalogue.coverage.rows import Branch, Row

_HEADER = "cutlass/gpu_generics.h"
_QUERY_STUBS = "cudaGetDevice, cudaDeviceGetAttribute, cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"


def _everywhere(function: str, model: str) -> Row:
    return Row(header=_HEADER, function=function, models=(f"cutlass.{model}",), tied=("CUDA", "SYCL", "host"))


def _coordinates(function: str, model: str) -> Row:
    return Row(header=_HEADER, function=function, models=(f"cutlass.{model}",), tied=("CUDA", "host"), read=("SYCL",))


def _atomic(function: str, model: str) -> Row:
    return Row(header=_HEADER, function=function, models=(f"cutlass.{model}",), tied=("SYCL",), read=("host",))


def _by_reading(function: str, model: str, *branches: Branch) -> Row:
    return Row(header=_HEADER, function=function, models=(f"cutlass.{model}",), read=branches)


def _computes_nothing(function: str, reason: str) -> Row:
    return Row(header=_HEADER, function=function, reason=reason)


ROWS = (
    _coordinates("ThreadIdxX, ThreadIdxY, ThreadIdxZ", "thread_idx"),
    _coordinates("BlockIdxX, BlockIdxY, BlockIdxZ", "block_idx"),
    _coordinates("BlockDimX, BlockDimY, BlockDimZ", "block_dim"),
    _coordinates("GridDimX, GridDimY, GridDimZ", "grid_dim"),
    _computes_nothing("syncthreads, syncwarp", "Bare barriers."),
    _computes_nothing("threadfence", "A bare fence."),
    *(
        _everywhere(name, name)
        for name in ("syncthreads_and", "byte_perm", "shfl_up_sync", "shfl_down_sync", "shfl_sync", "shfl_xor_sync")
    ),
    _atomic("atomicAdd", "atomic_add"),
    _atomic("atomicCAS", "atomic_cas"),
    _by_reading("cudaMemsetAsync", "cuda_memset_async", "SYCL"),
    *(_by_reading(f"cuMemsetD{width}Async", f"cu_memset_d{width}_async", "SYCL") for width in (32, 16, 8)),
    _computes_nothing("cudaGetErrorString, cuGetErrorString", "Stubs that ignore the error."),
    _computes_nothing(f"cudaGetLastError, cudaFuncSetAttribute, {_QUERY_STUBS}", "Stubs that only return success."),
    _computes_nothing(
        "cudaStream_t, dim3, cudaError_t, CUresult, CUdeviceptr, cudaFuncAttribute, cudaDeviceAttr", "Type aliases."
    ),
)

FOUND_BY_READING = (
    FoundByReading(
        header=_HEADER,
        function=_QUERY_STUBS,
        kind="bug",
        consequence="On SYCL they report success and write nothing, so the caller goes on with whatever its variable "
        "held as the device, the multiprocessor count or the occupancy.",
    ),
    FoundByReading(
        header=_HEADER,
        function="cuGetErrorString",
        kind="bug",
        consequence="On SYCL it leaves the caller's pointer unset, so printing the message may read a wild pointer.",
    ),
    FoundByReading(
        header=_HEADER,
        function="threadfence",
        kind="bug",
        consequence="SYCL's fence is acquire-release where CUDA's is sequentially consistent, so two threads that "
        "each store, fence and load may both miss the other's store.",
    ),
    FoundByReading(
        header=_HEADER,
        function="cudaGetLastError",
        kind="precondition",
        consequence="On SYCL it always reports success, so a failed launch shows only as a SYCL exception.",
    ),
    FoundByReading(
        header=_HEADER,
        function="syncwarp, syncthreads_and and the shuffles",
        kind="precondition",
        consequence="On SYCL they ask for a 1-D item, and the index functions and syncthreads for a 3-D one; asking "
        "for another number of dimensions than the kernel's is undefined, so no kernel may use both groups.",
    ),
    FoundByReading(
        header=_HEADER,
        function="atomicAdd",
        kind="precondition",
        consequence="On SYCL it names the global address space, so unlike CUDA's it is undefined on shared memory.",
    ),
)
