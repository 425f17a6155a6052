# Builds treebind_cuda: the static library treebind_cuda::core, and the Python extension from generated/.
cmake_minimum_required(VERSION 3.24...4.1)
project(treebind_cuda LANGUAGES CXX)

option(TREEBIND_CUDA_PYTHON "Build the Python extension" ON)
option(TREEBIND_CUDA_HOST_ONLY "Leave out the CUDA back end even if nvcc is found" OFF)

if(TREEBIND_CUDA_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
find_package(Threads REQUIRED)
include(csrc/FindNvcc.cmake)

file(GLOB core_sources CONFIGURE_DEPENDS csrc/*/*.cpp)
add_library(treebind_cuda_core STATIC ${core_sources})
add_library(treebind_cuda::core ALIAS treebind_cuda_core)
target_include_directories(treebind_cuda_core PUBLIC headers PRIVATE csrc)
target_compile_features(treebind_cuda_core PUBLIC cxx_std_17)
target_compile_options(treebind_cuda_core PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")
target_link_libraries(treebind_cuda_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(treebind_cuda_core PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_precompile_headers(treebind_cuda_core PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/csrc/precompiled.h>")

# The host's random fills rely on being vectorised, in every build type.
set_source_files_properties(csrc/random/host_fill.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math" SKIP_PRECOMPILE_HEADERS ON)

if(CMAKE_CUDA_COMPILER_LOADED)
  file(GLOB kernel_sources CONFIGURE_DEPENDS csrc/*/*.cu)
  target_sources(treebind_cuda_core PRIVATE ${kernel_sources})
  set_target_properties(treebind_cuda_core PROPERTIES CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY None)
  string(REPLACE ";" " " architectures "${CMAKE_CUDA_ARCHITECTURES}")
  target_compile_definitions(treebind_cuda_core PRIVATE
    TREEBIND_CUDA_WITH_CUDA TREEBIND_CUDA_ARCHITECTURES="${architectures}")
  target_include_directories(treebind_cuda_core SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(treebind_cuda_core PUBLIC "${TREEBIND_CUDA_CUDART}" rt)
endif()

if(TREEBIND_CUDA_PYTHON)
  include(generated/cpp/treebind-config.cmake)
  treebind_add_module(treebind_cuda NO_REGENERATE)
  target_link_libraries(_treebind_cuda PRIVATE treebind_cuda::core)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # Our copy of cudart must not stand in for that of another library in the process.
    target_link_options(_treebind_cuda PRIVATE LINKER:--exclude-libs,ALL)
  endif()
  install(FILES headers/treebind_cuda/philox.h headers/treebind_cuda/philox_state.h
          DESTINATION treebind_cuda/include/treebind_cuda)
endif()
