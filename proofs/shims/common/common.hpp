// For XeTLA's subgroup/tile/common.hpp, in place of the library's core, which compiles only as SYCL.
#pragma once
#include <cstdint>
#include <type_traits>

#define __XETLA_API inline __device__
#define __REF__

namespace gpu::xetla {
using std::is_floating_point;
using std::is_integral;

enum class gpu_arch : uint8_t { Xe };
enum class mem_space : uint8_t { global, local };
enum class mem_layout : uint8_t { row_major, col_major };
enum class reg_layout : uint8_t { tiled };
enum class data_size : uint8_t { default_size };
enum class cache_hint : uint8_t { none };
enum class msg_type : uint8_t { block_1d, block_2d, scatter };  // numbered as gpuspec.xetla.MessageType

// The limits of a 2D block message on Xe, from XeTLA's common/core/arch_config.hpp.
struct xe_block_2d_limits {
  static constexpr uint32_t max_load_width_in_bytes = 64;
  static constexpr uint32_t max_load_height_in_elem = 32;
  static constexpr uint32_t max_store_width_in_bytes = 64;
  static constexpr uint32_t max_store_height_in_elem = 8;
};

template <gpu_arch Arch> struct arch_attr_t {
  template <msg_type Message> using load_store_attr = xe_block_2d_limits;
};

template <class Element, uint32_t Height, uint32_t Width> struct xetla_matrix_ref {
  Element* first;
  __device__ Element* row(uint32_t index) const { return first + Width * index; }
};

// The memory messages. The claims' source_xetla.cuh gives them bodies that keep a log.
template <class Unit, uint32_t Count, data_size Size, cache_hint L1, cache_hint L2>
__device__ Unit xetla_load_global(Unit* base, uint64_t offset);
template <class Unit, uint32_t Count, data_size Size, cache_hint L1, cache_hint L2, class Data>
__device__ void xetla_store_global(Unit* base, uint64_t offset, Data data);
template <class Unit, uint32_t Count, data_size Size, cache_hint L1, cache_hint L2>
__device__ void xetla_prefetch_global(Unit* base, uint64_t offset);
template <class Unit, uint32_t Count, data_size Size> __device__ Unit xetla_load_local(uint32_t address);
template <class Unit, uint32_t Count, class Data> __device__ void xetla_store_local(uint32_t address, Data data);

namespace detail {
constexpr int kBlockShapeWord = 7;  // of a descriptor's 16

__XETLA_API void xetla_set_block_widthx_widthy_arrlen(uint32_t* tensor_descriptor, uint32_t shape) {
  tensor_descriptor[kBlockShapeWord] = shape;
}
}  // namespace detail
}  // namespace gpu::xetla
