// One function for each instruction that the cases use.
#pragma once
#include <warpproof.cuh>

#define INLINE __device__ __forceinline__
using Barrier = unsigned long long;

INLINE unsigned shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

INLINE void copy16(void* to, const void* from, unsigned bytes = 16) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared(to)), "l"(from), "r"(bytes) : "memory");
}
INLINE void copy4(void* to, const void* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(shared(to)), "l"(from) : "memory");
}
INLINE void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int kPending>
INLINE void wait_group() { asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory"); }
INLINE void wait_all() { asm volatile("cp.async.wait_all;" ::: "memory"); }

INLINE void arrive_at(int number) { asm volatile("bar.arrive %0, 64;" ::"r"(number) : "memory"); }
INLINE void sync_at(int number) { asm volatile("bar.sync %0, 64;" ::"r"(number) : "memory"); }

INLINE void init(Barrier* b, unsigned count) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared(b)), "r"(count) : "memory");
}
INLINE Barrier arrive(Barrier* b) {
  Barrier state;
  asm volatile("mbarrier.arrive.shared.b64 %0, [%1];" : "=l"(state) : "r"(shared(b)) : "memory");
  return state;
}
INLINE void arrive_relaxed(Barrier* b) {
  asm volatile("mbarrier.arrive.relaxed.cta.shared.b64 _, [%0];" ::"r"(shared(b)) : "memory");
}
INLINE void arrive_and_drop(Barrier* b) {
  asm volatile("mbarrier.arrive_drop.shared.b64 _, [%0];" ::"r"(shared(b)) : "memory");
}
INLINE void arrive_expecting(Barrier* b, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared(b)), "r"(bytes) : "memory");
}
INLINE void expect(Barrier* b, unsigned bytes) {
  asm volatile("mbarrier.expect_tx.shared.b64 [%0], %1;" ::"r"(shared(b)), "r"(bytes) : "memory");
}
INLINE void track_copies(Barrier* b) {
  asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(shared(b)) : "memory");
}
INLINE bool try_wait(Barrier* b, unsigned parity) {
  unsigned done;
  asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(done) : "r"(shared(b)), "r"(parity) : "memory");
  return done;
}
INLINE void wait(Barrier* b, unsigned parity) {
  asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra AGAIN; }"
               ::"r"(shared(b)), "r"(parity) : "memory");
}
INLINE void wait_for_state(Barrier* b, Barrier state) {
  asm volatile("{ .reg .pred p; AGAIN: mbarrier.test_wait.shared.b64 p, [%0], %1; @!p bra AGAIN; }"
               ::"r"(shared(b)), "l"(state) : "memory");
}

INLINE void bulk_in(void* to, const void* from, unsigned bytes, Barrier* b) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
               ::"r"(shared(to)), "l"(from), "r"(bytes), "r"(shared(b)) : "memory");
}
INLINE void bulk_out(void* to, const void* from, unsigned bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; cp.async.bulk.commit_group;"
               ::"l"(to), "r"(shared(from)), "r"(bytes) : "memory");
}
INLINE void wait_for_bulk() { asm volatile("cp.async.bulk.wait_group 0;" ::: "memory"); }
INLINE void wait_for_bulk_reads() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }
INLINE void proxy_fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

INLINE bool elected() {
  unsigned is_leader;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(is_leader));
  return is_leader;
}

INLINE unsigned load_acquire(unsigned* flag) {
  unsigned value;
  asm volatile("ld.acquire.cta.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}
INLINE unsigned load_relaxed(unsigned* flag) {
  unsigned value;
  asm volatile("ld.relaxed.cta.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}
INLINE void store_release(unsigned* flag, unsigned value) {
  asm volatile("st.release.cta.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
}
INLINE void store_relaxed(unsigned* flag, unsigned value) {
  asm volatile("st.relaxed.cta.u32 [%0], %1;" ::"l"(flag), "r"(value) : "memory");
}
INLINE void count_release(unsigned* counter) {
  asm volatile("red.release.cta.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}
