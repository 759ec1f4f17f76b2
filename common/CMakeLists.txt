# A tool includes this file, so that it also builds as the only one of PARTS.
include_guard(GLOBAL)
find_package(fmt REQUIRED)

add_library(nagi-html STATIC ${CMAKE_CURRENT_LIST_DIR}/html.cpp ${CMAKE_CURRENT_LIST_DIR}/plot.cpp)
target_link_libraries(nagi-html PRIVATE fmt::fmt)
