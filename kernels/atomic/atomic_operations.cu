// Each thread has cells of its own, so the old value that an atomic returns is known. Shared
// memory lacks some of the operations, and there they become loops of compare-and-swap.
constexpr int kThreads = 256;
using u64 = unsigned long long;

// Starts the cell at x, and records both the old value and the new.
#define TRY(cell, operation, ...)                 \
  do {                                            \
    *cell = x;                                    \
    const u64 old = operation(cell, __VA_ARGS__); \
    (*out++)[threadIdx.x] = old * 31 + *cell;     \
  } while (false)

#define TRY_ALL(scope, cells)                                   \
  TRY(&cells.u32, atomicAdd##scope, unsigned(y));               \
  TRY(&cells.s32, atomicSub##scope, int(y));                    \
  TRY(&cells.u32, atomicExch##scope, unsigned(y));              \
  TRY(&cells.s32, atomicMin##scope, int(y));                    \
  TRY(&cells.u32, atomicMax##scope, unsigned(y));               \
  TRY(&cells.u32, atomicInc##scope, unsigned(y));               \
  TRY(&cells.u32, atomicDec##scope, unsigned(y));               \
  TRY(&cells.u32, atomicAnd##scope, unsigned(y));               \
  TRY(&cells.wide, atomicOr##scope, y);                         \
  TRY(&cells.s32, atomicXor##scope, int(y));                    \
  TRY(&cells.u32, atomicCAS##scope, unsigned(y), unsigned(~y)); \
  TRY(&cells.wide, atomicAdd##scope, y);                        \
  TRY(&cells.wide, atomicMin##scope, y);                        \
  TRY(&cells.signed_wide, atomicMax##scope, (long long)y);      \
  TRY(&cells.wide, atomicCAS##scope, y, ~y)

struct Cells {
  unsigned u32;
  int s32;
  u64 wide;
  long long signed_wide;
  unsigned short narrow;
};

__device__ Cells global[kThreads];

extern "C" __global__ void atomic_operations(const u64* xs, const u64* ys, u64 out[][kThreads]) {
  __shared__ Cells shared[kThreads];
  const int i = threadIdx.x;
  const u64 x = xs[i], y = ys[i];
  TRY_ALL(, global[i]);
  TRY_ALL(_block, shared[i]);
  TRY_ALL(_system, global[i]);
  TRY(&global[i].narrow, atomicCAS, (unsigned short)y, (unsigned short)~y);
}
