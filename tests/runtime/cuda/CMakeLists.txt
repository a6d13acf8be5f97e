set(fake_driver ${PROJECT_SOURCE_DIR}/tests/support/fake_driver)
file(GLOB fake_driver_sources CONFIGURE_DEPENDS ${fake_driver}/*.cpp)

kgen_add_test(kgen_fake_driver_tests kgen_runtime)
target_sources(kgen_fake_driver_tests PRIVATE ${fake_driver_sources})
target_include_directories(kgen_fake_driver_tests SYSTEM PRIVATE ${KGEN_CUDA_INCLUDE_DIR})

add_library(kgen_fake_nvrtc MODULE ${fake_driver}/nvrtc/fake_nvrtc.cpp)
kgen_configure(kgen_fake_nvrtc)
target_include_directories(kgen_fake_nvrtc SYSTEM PRIVATE ${KGEN_CUDA_INCLUDE_DIR})
add_dependencies(kgen_fake_driver_tests kgen_fake_nvrtc)
