// Includes XeTLA's common.hpp, and gives it tiles, payloads and memory messages that only keep a log.
#pragma once
#if __has_include(<xetla/common.hpp>)
#include <common/common.hpp>
#endif
// XeTLA calls these members of dependent types, and leaves the keyword to macros.
#define xetla_select template select
#define xetla_format template format
#include <xetla/common.hpp>

struct Logged { uint32_t offset, elements, address_offset, length; };
__shared__ Logged logged[6];
__shared__ uint32_t logged_count;
constexpr uint32_t kBaseAddress = 4096;

__device__ inline void log_message(uint64_t address, uint32_t length) {
  logged[logged_count].address_offset = address - kBaseAddress;
  logged[logged_count++].length = length;
}

struct Registers {
  template <uint32_t Elements, uint32_t Stride> __device__ Registers select(uint32_t offset) {
    static_assert(Stride == 1);
    logged[logged_count].offset = offset;
    logged[logged_count].elements = Elements;
    return {};
  }
  template <class Unit> __device__ Registers format() { return {}; }
  __device__ void operator=(uint64_t) {}
};

// Elements of 2 bytes, moved in units of 8.
struct Tile {
  using dtype = uint16_t;
  Registers reg;
};

template <gpu::xetla::mem_space Space> struct Payload {
  using dtype = uint16_t;
  using mem_dtype = uint64_t;
  using prefetch_dtype = uint64_t;
  static constexpr gpu::xetla::mem_space memory_space = Space;
  static constexpr uint32_t scale_factor = 4;
  uint64_t* base_ptr = nullptr;
  uint64_t base_offset = kBaseAddress;
  uint32_t address = kBaseAddress;
};

template <uint32_t TileX, uint32_t TileY, uint32_t BlockX, uint32_t BlockY> struct Layout {
  static constexpr uint32_t tile_size_x = TileX, tile_size_y = TileY, block_size_x = BlockX, block_size_y = BlockY;
};
template <class T> struct Holding { using dtype = T; };

namespace gpu::xetla {
template <class T, uint32_t N, data_size, cache_hint, cache_hint> __device__ T xetla_load_global(T*, uint64_t address) {
  return log_message(address, N), T();
}
template <class T, uint32_t N, data_size, cache_hint, cache_hint, class V>
__device__ void xetla_store_global(T*, uint64_t address, V) { log_message(address, N); }
template <class T, uint32_t N, data_size, cache_hint, cache_hint>
__device__ void xetla_prefetch_global(T*, uint64_t address) { log_message(address, N); }
template <class T, uint32_t N, data_size> __device__ T xetla_load_local(uint32_t address) {
  return log_message(address, N), T();
}
template <class T, uint32_t N, class V>
__device__ void xetla_store_local(uint32_t address, V) { log_message(address, N); }
}  // namespace gpu::xetla

using namespace gpu::xetla;
using namespace gpu::xetla::subgroup;
namespace inner = gpu::xetla::subgroup::detail;
