#include <dlfcn.h>

namespace repro {

// Calls the driver API, whose error numbers are the runtime's. Loading it here spares the build
// `-lcuda`, which a machine with no driver may be unable to link.
template <class... Arguments>
cudaError_t driver(const char* name, Arguments... arguments) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = library ? dlsym(library, name) : nullptr;
  if (!function) stop(kCannotRun, name, "there is no CUDA driver");
  return cudaError_t(reinterpret_cast<int (*)(Arguments...)>(function)(arguments...));
}

}  // namespace repro
