cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs to build for")
project(monte_carlo CXX CUDA)

add_library(darts STATIC darts.cu)
add_executable(estimate_pi estimate_pi.cpp)
target_link_libraries(estimate_pi darts)

enable_testing()
add_test(NAME estimate_pi COMMAND estimate_pi)
