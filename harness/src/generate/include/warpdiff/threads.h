// Runs the threads of a block in turn, each until it waits for others.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  unsigned x = 1, y = 1, z = 1;
};

inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace warpdiff {

[[noreturn]] inline void fail(const char* why) {
  fprintf(stderr, "error: %s\n", why);
  exit(1);
}

// The bits of `from` as another type, cut or extended with zeros.
template <class To, class From>
To bits(From from) {
  To to{};
  memcpy(static_cast<void*>(&to), &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

// What the lanes of a warp gave to one exchange.
struct Lanes {
  // The lanes that took part: those that were named and have not exited.
  unsigned mask;
  uint64_t value[32];
};

// How many threads of a block met at a barrier, and how many of them said yes.
struct Votes {
  int threads, yes;
};

struct Thread {
  enum { ready, at_barrier, at_exchange, done } state;
  ucontext_t context;
  unsigned mask;
  uint64_t offered;
  Lanes lanes;
};

inline Thread threads[1024];
inline unsigned current;
inline ucontext_t scheduler;
inline Votes votes;

inline unsigned lane() { return current % 32; }

// Waits for the lanes in `mask`, and returns what each of them passed as `value`.
inline Lanes exchange(unsigned mask, uint64_t value) {
  if (!(mask >> lane() & 1)) fail("a lane is missing from its own mask");
  Thread& self = threads[current];
  self.state = Thread::at_exchange, self.mask = mask, self.offered = value;
  swapcontext(&self.context, &scheduler);
  return self.lanes;
}

// Waits for every thread of the block that has not exited.
inline Votes barrier(bool yes) {
  Thread& self = threads[current];
  self.state = Thread::at_barrier, self.offered = yes;
  swapcontext(&self.context, &scheduler);
  return votes;
}

inline bool finish_exchange(unsigned index, unsigned count) {
  Thread* warp = threads + index / 32 * 32;
  const unsigned mask = threads[index].mask;
  Lanes lanes{};
  for (unsigned at = 0; at < 32 && index / 32 * 32 + at < count; ++at) {
    if (!(mask >> at & 1) || warp[at].state == Thread::done) continue;
    if (warp[at].state != Thread::at_exchange || warp[at].mask != mask) return false;
    lanes.mask |= 1u << at, lanes.value[at] = warp[at].offered;
  }
  for (unsigned at = 0; at < 32; ++at) {
    if (lanes.mask >> at & 1) warp[at].state = Thread::ready, warp[at].lanes = lanes;
  }
  return true;
}

// Releases the threads whose wait is over. False once all have exited.
inline bool release(unsigned count) {
  bool exchanged = false, stuck = false;
  for (unsigned index = 0; index < count; ++index) {
    if (threads[index].state != Thread::at_exchange) continue;
    (finish_exchange(index, count) ? exchanged : stuck) = true;
  }
  if (exchanged) return true;
  if (stuck) fail("a warp waits for lanes that never come");
  votes = {};
  for (Thread* thread = threads; thread < threads + count; ++thread) {
    if (thread->state != Thread::at_barrier) continue;
    thread->state = Thread::ready, ++votes.threads, votes.yes += thread->offered != 0;
  }
  return votes.threads > 0;
}

inline void run_block(void (*body)()) {
  constexpr size_t kStack = 1 << 20;
  static void* const stacks = mmap(nullptr, 1024 * kStack, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stacks == MAP_FAILED) fail("there is no memory for the threads' stacks");
  const unsigned count = blockDim.x * blockDim.y * blockDim.z;
  for (unsigned index = 0; index < count; ++index) {
    ucontext_t& context = threads[index].context;
    getcontext(&context);
    context.uc_stack.ss_sp = static_cast<char*>(stacks) + index * kStack;
    context.uc_stack.ss_size = kStack;
    context.uc_link = &scheduler;
    makecontext(&context, body, 0);
    threads[index].state = Thread::ready;
  }
  do {
    for (current = 0; current < count; ++current) {
      if (threads[current].state != Thread::ready) continue;
      const unsigned row = current / blockDim.x;
      threadIdx = {current % blockDim.x, row % blockDim.y, row / blockDim.y};
      // A thread that waits says so; one that comes back without has exited.
      threads[current].state = Thread::done;
      swapcontext(&scheduler, &threads[current].context);
    }
  } while (release(count));
}

}  // namespace warpdiff
