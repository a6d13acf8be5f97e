include("${CMAKE_CURRENT_LIST_DIR}/kgenTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/kgenBundle.cmake")
