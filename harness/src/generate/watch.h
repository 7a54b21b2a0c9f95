// Reports the CUDA errors of a project that does not check them. Such a program prints the same
// garbage in every build, which would otherwise count as agreement.
//
// warpdiff does not link a project, so this is included in each CUDA file. A thread_local's
// destructor runs before the runtime's own exit handlers.
#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
#pragma GCC system_header
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace {
struct WarpdiffWatch {
  // Asking the runtime would start it, and fail where there is no GPU. A program has used it if
  // the driver's library is loaded, or was the last that failed to load.
  static bool used_cuda() {
    const char* failure = dlerror();
    if (failure && strstr(failure, "libcuda.")) return true;
    // Our own failure to find it must not be left for the next file's check.
    return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) || (dlerror(), false);
  }

  static cudaError_t note(cudaError_t error) {
    const char* path = getenv("WARPDIFF_CUDA_ERRORS");
    if (!path || error == cudaSuccess || error == cudaErrorCudartUnloading ||
        error == cudaErrorNotReady || error == cudaErrorPeerAccessAlreadyEnabled) {
      return error;
    }
    if (FILE* log = fopen(path, "a")) {
      fprintf(log, "%s: %s\n", cudaGetErrorName(error), cudaGetErrorString(error));
      fclose(log);
    }
    return error;
  }

  // Reaches the runtime's own function. A call that the compiler could see through would get the
  // inline body below, and recur.
  static cudaError_t call(cudaError_t (*function)()) {
    cudaError_t (*volatile hidden)() = function;
    return hidden();
  }

  ~WarpdiffWatch() {
    if (getenv("WARPDIFF_CUDA_ERRORS") && used_cuda()) note(cudaPeekAtLastError());
  }
};

__attribute__((constructor)) void warpdiff_watch() { static thread_local WarpdiffWatch watch; }
}  // namespace

extern "C" {
// Thrust and CUB take the last error at each call and drop it, whoever's it was.
inline cudaError_t warpdiff_take_last_error() {
  return WarpdiffWatch::note(WarpdiffWatch::call(cudaGetLastError));
}

// A reset forgets a kernel's fault.
inline cudaError_t warpdiff_reset() {
  WarpdiffWatch::note(cudaPeekAtLastError());
  WarpdiffWatch::note(cudaDeviceSynchronize());
  return WarpdiffWatch::call(cudaDeviceReset);
}

// These bodies serve only for inlining, and define no symbol. Unlike macros, they leave the names
// free for the project's own. A macro from its command line has taken the name already.
#ifndef cudaGetLastError
extern inline __attribute__((gnu_inline, always_inline)) cudaError_t cudaGetLastError() {
  return warpdiff_take_last_error();
}
#endif
#ifndef cudaDeviceReset
extern inline __attribute__((gnu_inline, always_inline)) cudaError_t cudaDeviceReset() {
  return warpdiff_reset();
}
#endif
}
#endif
