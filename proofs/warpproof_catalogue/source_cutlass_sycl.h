// The macros that gpu_generics.h expects from CUTLASS, as a SYCL build or a plain host build has them.
#pragma once
#ifdef SYCL_LANGUAGE_VERSION
#define CUTLASS_ENABLE_SYCL
#endif
#define CUTLASS_HOST_DEVICE inline
#define CUTLASS_DEVICE inline
#define CUTLASS_HOST
