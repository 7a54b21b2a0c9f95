#include <signal.h>

namespace repro {

// Outputs, and this many bytes on each side of every buffer, start out filled with `kPoison`.
const size_t kGuard = 4096;
const int kPoison = 0xcd;

#define REPRO_CHECK(call) repro::check_setup(call, #call)

inline void check_setup(cudaError_t error, const char* call) {
  if (error != cudaSuccess) stop(kCannotRun, call, cudaGetErrorString(error));
}

inline void describe_machine() {
  int driver = 0;
  cudaDeviceProp device;
  REPRO_CHECK(cudaFree(nullptr));
  REPRO_CHECK(cudaDriverGetVersion(&driver));
  REPRO_CHECK(cudaGetDeviceProperties(&device, 0));
  printf("nvcc %d.%d.%d, %s (sm_%d%d), driver for CUDA %d.%d\n", __CUDACC_VER_MAJOR__,
         __CUDACC_VER_MINOR__, __CUDACC_VER_BUILD__, device.name, device.major, device.minor,
         driver / 1000, driver % 1000 / 10);
  fflush(stdout);
}

inline void time_out(int) {
  const char message[] = "TIMEOUT: the launches did not finish\n";
  _exit(write(2, message, sizeof message - 1) ? kDisagrees : kCannotRun);
}

inline void limit_time(unsigned seconds) {
  signal(SIGALRM, time_out);
  alarm(seconds);
}

struct Buffer {
  const char* name;
  Type type;
  size_t count, size;
  char* device;

  // With no `contents`, every byte is `fill`.
  Buffer(const char* label, Type element, size_t length, const void* contents, int fill = kPoison)
      : name(label), type(element), count(length), size(length * element.size), device(nullptr) {
    REPRO_CHECK(cudaMalloc(&device, size + 2 * kGuard));
    REPRO_CHECK(cudaMemset(device, kPoison, size + 2 * kGuard));
    device += kGuard;
    REPRO_CHECK(cudaMemset(device, fill, size));
    if (contents) REPRO_CHECK(cudaMemcpy(device, contents, size, cudaMemcpyHostToDevice));
    REPRO_CHECK(cudaDeviceSynchronize());
  }

  // With nothing `expected`, only the guards are checked.
  bool check(const void* expected, Tolerance tolerance) const {
    unsigned char* host = static_cast<unsigned char*>(malloc(size + 2 * kGuard));
    require(host != nullptr, "malloc");
    REPRO_CHECK(cudaMemcpy(host, device - kGuard, size + 2 * kGuard, cudaMemcpyDeviceToHost));
    const bool agrees =
        !expected || compare_arrays(name, type, count, host + kGuard, expected, tolerance);
    for (size_t i = 0; i < kGuard; ++i) {
      if (host[i] != kPoison || host[kGuard + size + i] != kPoison) {
        stop(kDisagrees, name, "a kernel wrote outside this buffer");
      }
    }
    free(host);
    return agrees;
  }
};

// Of the reasons not to start a kernel, only its use of resources is the compiler's doing.
inline void await(cudaError_t started) {
  if (started == cudaErrorLaunchOutOfResources) {
    stop(kDisagrees, "the launch", cudaGetErrorString(started));
  }
  check_setup(started, "the launch");
  const cudaError_t ended = cudaDeviceSynchronize();
  if (ended != cudaSuccess) stop(kDisagrees, "the kernel", cudaGetErrorString(ended));
}

inline void launch(const void* kernel, dim3 grid, dim3 block, int shared_bytes, void** args) {
  if (shared_bytes > 0) {
    REPRO_CHECK(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  }
  await(cudaLaunchKernel(kernel, grid, block, args, shared_bytes, nullptr));
}

}  // namespace repro
