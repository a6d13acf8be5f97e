# Someone else's project. It fetches kgen from KGEN_URL, or else finds it installed.
cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)

if(KGEN_URL)
  set(KGEN_BUILD_CLI ON)
  include(FetchContent)
  FetchContent_Declare(kgen GIT_REPOSITORY ${KGEN_URL} GIT_TAG main)
  FetchContent_MakeAvailable(kgen)
else()
  find_package(kgen 0.1 REQUIRED)
endif()

add_executable(from_cpp main.cpp)
target_link_libraries(from_cpp PRIVATE kgen::kgen)

add_executable(from_c main.c)
target_link_libraries(from_c PRIVATE kgen::kgen)

add_executable(compiler compiler.c)
target_link_libraries(compiler PRIVATE kgen::kgen)

add_executable(linked linked.c)
target_link_libraries(linked PRIVATE kgen::kgen)
kgen_add_bundle(linked NAME kernels MANIFESTS calls.jsonl ARCHITECTURES sm_80 sm_90)
