find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(KGEN_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# A release has fmt compiled in and hidden, so that it neither needs nor disturbs a host's own.
if(CMAKE_BUILD_TYPE MATCHES "Rel")
  set(KGEN_FMT_TARGET fmt::fmt-header-only)
else()
  set(KGEN_FMT_TARGET fmt::fmt)
endif()

# Only the headers: the driver and NVRTC are opened at first need. Python builds find them in
# NVIDIA's wheels, through CMAKE_PREFIX_PATH.
find_path(KGEN_CUDA_INCLUDE_DIR cudaTypedefs.h
          HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
          PATH_SUFFIXES include nvidia/cu13/include)
if(NOT KGEN_CUDA_INCLUDE_DIR)
  message(FATAL_ERROR "The CUDA headers were not found. Set CUDA_HOME to a toolkit, or run "
                      "scripts/kgen once, which fetches them into build/cuda, and set it to that.")
endif()
cmake_path(GET KGEN_CUDA_INCLUDE_DIR PARENT_PATH KGEN_CUDA_HOME)

if(KGEN_BUILD_TESTS)
  find_package(Python3 3.10 COMPONENTS Interpreter)
endif()
