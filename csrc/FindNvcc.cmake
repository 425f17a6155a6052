# Enables CUDA with the nvcc that the user names, else the one on PATH, else the one in NVIDIA's wheels.

if(NOT TREEBIND_CUDA_HOST_ONLY AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(nvcc nvcc NO_CACHE NO_DEFAULT_PATH PATHS ENV PATH)
  if(NOT nvcc AND Python_EXECUTABLE)
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -c
              "import importlib.metadata as m; print(next(f.locate() for f in m.files('nvidia-cuda-nvcc') if f.name == 'nvcc'))"
      OUTPUT_VARIABLE nvcc OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(nvcc)
      # The wheels keep their libraries in lib/, and nvcc looks in lib64/.
      cmake_path(SET wheel_libraries NORMALIZE "${nvcc}/../../lib")
      set(CMAKE_CUDA_FLAGS_INIT "-L\"${wheel_libraries}\"")
    endif()
  endif()
  if(nvcc)
    set(CMAKE_CUDA_COMPILER "${nvcc}")
  endif()
endif()

if(TREEBIND_CUDA_HOST_ONLY)
  message(STATUS "treebind_cuda: building the host back end only, as requested")
elseif(CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX})
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # sm_80 code also runs on sm_86 to sm_89, and the driver compiles the PTX of 90 for anything newer.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  enable_language(CUDA)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.5)
    message(FATAL_ERROR "treebind_cuda needs CUDA 12.5 or newer, but ${CMAKE_CUDA_COMPILER} is "
                        "${CMAKE_CUDA_COMPILER_VERSION}. Take it off PATH to build with NVIDIA's wheels, or pass "
                        "-DTREEBIND_CUDA_HOST_ONLY=ON.")
  endif()
  find_library(TREEBIND_CUDA_CUDART cudart_static REQUIRED
    HINTS ${wheel_libraries} ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/lib")
  message(STATUS "treebind_cuda: building the CUDA and host back ends with ${CMAKE_CUDA_COMPILER}")
else()
  message(WARNING "treebind_cuda: no nvcc on PATH or in NVIDIA's wheels; building the host back end only")
endif()
