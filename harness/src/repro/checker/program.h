#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

namespace repro {

// Set for the child that runs the program's own `main`. It names a file for its last CUDA error.
const char kErrorsVariable[] = "WARPDIFF_CUDA_ERRORS";

inline void enter_fresh_folder() {
  int devices = 0;
  if (driver("cuInit", 0u) != cudaSuccess || driver("cuDeviceGetCount", &devices) != cudaSuccess ||
      devices == 0) {
    stop(kCannotRun, "cuInit", "there is no GPU");
  }
  char name[] = "repro-run-XXXXXX";
  require(mkdtemp(name) && chdir(name) == 0 && mkdir("work", 0777) == 0 && chdir("work") == 0,
          "making a folder to run in");
}

inline void make_folder(const char* path) { require(mkdir(path, 0777) == 0, path); }

inline void write_file(const char* path, const char* bytes, size_t size) {
  FILE* file = fopen(path, "wb");
  require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, path);
}

inline std::string read_file(const char* path) {
  FILE* file = fopen(path, "rb");
  return file ? read_all(file) : std::string();
}

// Starts this executable again as the program, with its stdout in `../stdout`.
inline void run_program(const char** args, unsigned seconds, int good_status, bool calls_may_fail) {
  char* outer = realpath("..", nullptr);
  require(outer != nullptr, "realpath");
  const std::string errors = std::string(outer) + "/errors";
  const pid_t child = fork();
  if (child == 0) {
    alarm(seconds);
    if (setenv(kErrorsVariable, errors.c_str(), 1) == 0 && freopen("../stdout", "w", stdout)) {
      execv("/proc/self/exe", const_cast<char**>(args));
    }
    _exit(kCannotRun);
  }
  int end = 0;
  require(child > 0 && waitpid(child, &end, 0) == child, "starting the program");
  if (WIFSIGNALED(end) && WTERMSIG(end) == SIGALRM) {
    fputs("TIMEOUT: the program did not finish\n", stderr);
    _exit(kDisagrees);
  }
  const std::string log = read_file(errors.c_str()), error = log.substr(0, log.find('\n'));
  for (const char* unfit : {"NoDevice", "NoKernelImage", "InsufficientDriver", "UnsupportedPtx",
                            "RequiresNewerDriver", "DevicesUnavailable", "MemoryAllocation"}) {
    if (strstr(error.c_str(), unfit) && !calls_may_fail) stop(kCannotRun, "CUDA", error.c_str());
  }
  if (!error.empty() && !calls_may_fail) stop(kDisagrees, "a CUDA call failed", error.c_str());
  if (WIFSIGNALED(end)) stop(kDisagrees, "the program died", strsignal(WTERMSIG(end)));
  if (WEXITSTATUS(end) != good_status) {
    const std::string statuses =
        "expected " + std::to_string(good_status) + ", actual " + std::to_string(WEXITSTATUS(end));
    stop(kDisagrees, "the program's exit status", statuses.c_str());
  }
}

// The elements are the file's last bytes: an .npy file has a header before them.
inline bool compare_file(const char* path, Type type, size_t count, const void* expected,
                         Tolerance tolerance) {
  const std::string bytes = read_file(path);
  const size_t size = count * type.size;
  if (bytes.size() < size || (bytes.size() > size && bytes.compare(0, 6, "\x93NUMPY") != 0)) {
    printf("%s: expected %zu bytes, actual %zu\n", path, size, bytes.size());
    return false;
  }
  return compare_arrays(path, type, count, &bytes[bytes.size() - size], expected, tolerance);
}

}  // namespace repro
