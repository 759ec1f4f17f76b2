# A program of its own, since mcexec is static and must start quickly.
find_package(PkgConfig REQUIRED)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw libelf)

file(GLOB waits_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
add_executable(mcexec-waits ${waits_sources})
target_compile_options(mcexec-waits PRIVATE -O1 -g1)
target_link_libraries(mcexec-waits PRIVATE PkgConfig::DW fmt::fmt)
set_target_properties(mcexec-waits PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/nagi)
install(TARGETS mcexec-waits DESTINATION libexec/nagi)

file(GLOB waits_tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/waits/*.cpp)
nagi_unit_test(waits LIBRARIES fmt::fmt
               SOURCES ${waits_tests} ${CMAKE_CURRENT_LIST_DIR}/advice.cpp ${CMAKE_CURRENT_LIST_DIR}/costs.cpp)
