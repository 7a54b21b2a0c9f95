// Reports the CUDA errors of a program that does not check them. Such a program prints the same
// garbage in every build, which would otherwise count as agreement.
//
// The runtime keeps a thread's last error until cudaGetLastError takes it, so it is enough to
// look there, before a reset, and at the end. The linker's --wrap option sends those calls here.
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

extern "C" {
int __real_main(int argc, char** argv, char** envp);
void __real_exit(int status);
cudaError_t __real_cudaGetLastError();
cudaError_t __real_cudaDeviceReset();
}

static bool was_reset = false;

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
  note(cudaPeekAtLastError());
  // After a reset this would build a new context only to find it idle.
  if (!was_reset) note(cudaDeviceSynchronize());
}

extern "C" cudaError_t __wrap_cudaGetLastError() { return note(__real_cudaGetLastError()); }

extern "C" cudaError_t __wrap_cudaDeviceReset() {
  look();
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
