# Uses the core as a C++ project would, with no Python.
cmake_minimum_required(VERSION 3.24...4.1)
project(stress LANGUAGES CXX)

set(TREEBIND_CUDA_PYTHON OFF)
add_subdirectory(../../.. core)

add_executable(stress stress.cpp)
target_link_libraries(stress PRIVATE treebind_cuda::core)
