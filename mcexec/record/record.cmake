# The launcher is linked statically, so these libraries are used as headers alone.
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB record_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
set(record_libraries fmt::fmt-header-only nlohmann_json::nlohmann_json)
add_library(mcexec-record STATIC ${record_sources})
set_target_properties(mcexec-record PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(mcexec-record PRIVATE ${record_libraries})
target_compile_options(mcexec-record PRIVATE -g1)

file(GLOB record_tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/record/*.cpp
     ${PROJECT_SOURCE_DIR}/test/unit/record/${arch_name}/*.cpp)
list(FILTER record_sources EXCLUDE REGEX "/(recorder|wait_report).cpp$") # They need the driver.
nagi_unit_test(record SOURCES ${record_tests} ${record_sources} LIBRARIES ${record_libraries})
