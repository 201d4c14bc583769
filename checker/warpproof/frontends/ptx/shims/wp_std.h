// NVRTC has no standard library, so the headers in this folder let libcu++ stand in for it.
#pragma once
#include <cuda/std/cstddef>
namespace std {
using namespace ::cuda::std;
}
