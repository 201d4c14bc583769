// NVRTC has no standard library, so the shims in this folder put libcu++ in its place.
#pragma once
#include <cuda/std/cstddef>
namespace std {
using namespace ::cuda::std;
#ifndef WP_ONE_NUMERIC_LIMITS
template <class T> class numeric_limits;  // hides libcu++'s; see wp_std_templates.h
#endif
}
