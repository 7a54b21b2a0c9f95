// Reports the last CUDA error of a project that does not check it. Such a program prints the same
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

  ~WarpdiffWatch() {
    const char* path = getenv("WARPDIFF_CUDA_ERRORS");
    const cudaError_t error = path && used_cuda() ? cudaPeekAtLastError() : cudaSuccess;
    if (error == cudaSuccess || error == cudaErrorCudartUnloading ||
        error == cudaErrorPeerAccessAlreadyEnabled) {
      return;
    }
    if (FILE* log = fopen(path, "a")) {
      fprintf(log, "%s: %s\n", cudaGetErrorName(error), cudaGetErrorString(error));
      fclose(log);
    }
  }
};

__attribute__((constructor)) void warpdiff_watch() { static thread_local WarpdiffWatch watch; }
}  // namespace
#endif
