namespace repro {

// Code that nvcc assembled into a file of its own.
struct Module {
  void* handle = nullptr;

  explicit Module(const char* path) { REPRO_CHECK(driver("cuModuleLoad", &handle, path)); }

  void launch(const char* entry, dim3 grid, dim3 block, int shared_bytes, void** args) const {
    const int kMaxDynamicSharedBytes = 8;
    void* kernel = nullptr;
    REPRO_CHECK(driver("cuModuleGetFunction", &kernel, handle, entry));
    if (shared_bytes > 0) {
      REPRO_CHECK(driver("cuFuncSetAttribute", kernel, kMaxDynamicSharedBytes, shared_bytes));
    }
    void *stream = nullptr, **extra = nullptr;
    await(driver("cuLaunchKernel", kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                 unsigned(shared_bytes), stream, args, extra));
  }
};

}  // namespace repro
