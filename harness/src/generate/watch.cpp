// Reports the CUDA errors of a program that does not check them. Such a program prints the same
// garbage in every build, which would otherwise count as agreement.
//
// The runtime keeps a thread's last error until cudaGetLastError takes it, so for the main thread
// it is enough to look there, before a reset, and at the end. Other threads end unseen, so
// launches, allocations and copies are watched as well. The linker's --wrap option sends those
// calls here.
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <atomic>

extern "C" {
int __real_main(int argc, char** argv, char** envp);
void __real_exit(int status);
cudaError_t __real_cudaGetLastError();
cudaError_t __real_cudaDeviceReset();
}

// The process that has used the runtime since the last reset, if one has been seen to.
static std::atomic<pid_t> user{0};
static std::atomic<bool> was_reset{false};

static cudaError_t note(cudaError_t error) {
  const bool routine = error == cudaSuccess || error == cudaErrorNotReady ||
                       error == cudaErrorPeerAccessAlreadyEnabled ||
                       error == cudaErrorCudartUnloading;
  const char* path = getenv("WARPDIFF_CUDA_ERRORS");
  if (routine || !path) return error;
  if (FILE* log = fopen(path, "a")) {
    fprintf(log, "%s: %s\n", cudaGetErrorName(error), cudaGetErrorString(error));
    fclose(log);
  }
  return error;
}

static void look() {
  // A context does not survive a fork, so in the child our own calls would fail.
  if (user != 0 && user != getpid()) return;
  note(cudaPeekAtLastError());
  // After a reset this would build a new context only to find it idle.
  if (user != 0 || !was_reset) note(cudaDeviceSynchronize());
}

extern "C" cudaError_t __wrap_cudaGetLastError() { return note(__real_cudaGetLastError()); }

extern "C" cudaError_t __wrap_cudaDeviceReset() {
  look();
  user = 0;
  was_reset = true;
  return __real_cudaDeviceReset();
}

extern "C" void __wrap_exit(int status) {
  look();
  __real_exit(status);
}

extern "C" int __wrap_main(int argc, char** argv, char** envp) {
  const int status = __real_main(argc, argv, envp);
  look();
  return status;
}

// The real function is weak, since not every release has each. So is ours, since the program may
// wrap the call itself.
#define WATCH(name, parameters, arguments)                                \
  extern "C" __attribute__((weak)) cudaError_t __real_##name parameters;  \
  extern "C" __attribute__((weak)) cudaError_t __wrap_##name parameters { \
    if (user == 0) user = getpid();                                       \
    return note(__real_##name arguments);                                 \
  }
#define WATCH_LAUNCH(name)                                                                     \
  WATCH(name, (const void* kernel, dim3 grid, dim3 block, void** args, size_t n, void* queue), \
        (kernel, grid, block, args, n, queue))
#define WATCH_COPY(name) \
  WATCH(name, (void* to, const void* from, size_t n, cudaMemcpyKind kind), (to, from, n, kind))
#define WATCH_QUEUED_COPY(name)                                                         \
  WATCH(name, (void* to, const void* from, size_t n, cudaMemcpyKind kind, void* queue), \
        (to, from, n, kind, queue))

// `<<<>>>` calls one of the first four. The endings are those of `--default-stream per-thread`.
WATCH_LAUNCH(cudaLaunchKernel)
WATCH_LAUNCH(cudaLaunchKernel_ptsz)
WATCH_LAUNCH(__cudaLaunchKernel)
WATCH_LAUNCH(__cudaLaunchKernel_ptsz)
WATCH_COPY(cudaMemcpy)
WATCH_COPY(cudaMemcpy_ptds)
WATCH_QUEUED_COPY(cudaMemcpyAsync)
WATCH_QUEUED_COPY(cudaMemcpyAsync_ptsz)
WATCH(cudaMalloc, (void** at, size_t n), (at, n))
WATCH(cudaMallocManaged, (void** at, size_t n, unsigned flags), (at, n, flags))
