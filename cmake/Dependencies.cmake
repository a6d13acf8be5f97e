find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_path(KGEN_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Only the headers: the driver and NVRTC are opened at first need.
find_path(KGEN_CUDA_INCLUDE_DIR cudaTypedefs.h REQUIRED
          HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
