// CUDA's language and common intrinsics on the CPU, for the host reference. What is missing here
// fails to compile, which is how a case that cannot run on the CPU is refused.
#pragma once

// The standard headers come first, since they use some of the names that are defined below.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <type_traits>

#include "launch.h"

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Empty, since libstdc++ spells an attribute with this name and accepts an empty one.
#define __noinline__
// Blocks run one after another on one thread. Unlike `static`, this may follow `extern`.
#define __shared__ thread_local

// Gives an `extern __shared__` array its storage.
#define WARPDIFF_DYNAMIC_SHARED(name) asm(".globl " #name "\n.set " #name ", warpdiff_shared")
alignas(1024) inline thread_local char warpdiff_shared[256 << 10] __attribute__((used));

#include "atomic.h"
#include "float.h"
#include "integer.h"
#include "vector.h"
#include "warp.h"
