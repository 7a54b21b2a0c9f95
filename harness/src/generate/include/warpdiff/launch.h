// Loads a case's buffers from the files 0, 1, 2 and so on, launches its kernels, and stores them.
#pragma once

#include <initializer_list>
#include <type_traits>
#include <utility>

#include "threads.h"

namespace warpdiff {

struct Buffer {
  char* data;
  size_t size;
};

inline Buffer* buffers;
inline int buffer_count;

inline FILE* open_buffer(int index, const char* mode) {
  char name[16];
  snprintf(name, sizeof name, "%d", index);
  FILE* file = fopen(name, mode);
  if (!file) fail("a buffer's file cannot be opened");
  return file;
}

inline void load(int count) {
  buffers = new Buffer[buffer_count = count];
  for (int index = 0; index < count; ++index) {
    FILE* file = open_buffer(index, "rb");
    fseek(file, 0, SEEK_END);
    const size_t size = ftell(file);
    fseek(file, 0, SEEK_SET);
    buffers[index] = {static_cast<char*>(aligned_alloc(256, size / 256 * 256 + 256)), size};
    if (fread(buffers[index].data, 1, size, file) != size) fail("a buffer cannot be read");
    fclose(file);
  }
}

inline void store() {
  for (int index = 0; index < buffer_count; ++index) {
    FILE* file = open_buffer(index, "wb");
    const auto [data, size] = buffers[index];
    if (fwrite(data, 1, size, file) != size || fclose(file)) fail("a buffer cannot be written");
  }
}

// A kernel argument: bytes, or a number that has no type until it meets its parameter.
struct Argument {
  char* bytes;
  size_t size;
  uint64_t integer, f32, f64;
};

struct Pointer {
  size_t offset;
  int buffer;
};

inline Argument number(uint64_t integer, uint64_t f32, uint64_t f64) {
  return {nullptr, 0, integer, f32, f64};
}

inline Argument bytes(std::initializer_list<unsigned char> plain,
                      std::initializer_list<Pointer> pointers) {
  char* data = static_cast<char*>(calloc(plain.size() + 1, 1));
  memcpy(data, plain.begin(), plain.size());
  for (Pointer pointer : pointers) memcpy(data + pointer.offset, &buffers[pointer.buffer].data, 8);
  return {data, plain.size(), 0, 0, 0};
}

template <class T>
T parameter(const Argument& argument) {
  alignas(T) char storage[sizeof(T)] = {};
  if (argument.bytes) {
    memcpy(storage, argument.bytes, argument.size < sizeof(T) ? argument.size : sizeof(T));
  } else if constexpr (std::is_same_v<T, float>) {
    return bits<float>(argument.f32);
  } else if constexpr (!std::is_integral_v<T> && std::is_constructible_v<T, double>) {
    return T(bits<double>(argument.f64));
  } else {
    memcpy(storage, &argument.integer, sizeof(T) < 8 ? sizeof(T) : 8);
  }
  return *reinterpret_cast<T*>(storage);
}

template <class... Parameters, size_t... Index>
void call(void (*kernel)(Parameters...), const Argument* arguments, std::index_sequence<Index...>) {
  kernel(parameter<Parameters>(arguments[Index])...);
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block,
            std::initializer_list<Argument> arguments) {
  if (arguments.size() != sizeof...(Parameters)) fail("`args` does not fit the kernel's signature");
  static void (*entry)(Parameters...);
  static const Argument* given;
  entry = kernel, given = arguments.begin(), gridDim = grid, blockDim = block;
  for (unsigned z = 0; z < grid.z; ++z) {
    for (unsigned y = 0; y < grid.y; ++y) {
      for (unsigned x = 0; x < grid.x; ++x) {
        blockIdx = {x, y, z};
        run_block([] { call(entry, given, std::index_sequence_for<Parameters...>()); });
      }
    }
  }
  // Parts one launch's lines from the next's.
  putchar(0);
}

}  // namespace warpdiff
