// Lays out a kernel's results: element `row * threads + thread` is the row'th that a thread gave.
//
// Kernels hold their inputs by reference. Since a row's store might change them, each idiom loads
// its own operands and shares no subexpression that would keep it from being rewritten.
#pragma once

__device__ inline unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <class T>
class Rows {
 public:
  __device__ explicit Rows(T* out)
      : next_(out + thread_index()), threads_(gridDim.x * blockDim.x) {}

  __device__ void operator()(T result) {
    *next_ = result;
    next_ += threads_;
  }

 private:
  T* next_;
  size_t threads_;
};
