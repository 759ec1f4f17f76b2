find_package(GTest REQUIRED)
enable_testing()
add_custom_target(unit-tests)

function(nagi_sanitize target)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE -O0 -g1 ${sanitizers})
    target_link_options(${target} PRIVATE ${sanitizers})
    target_link_libraries(${target} PRIVATE GTest::gtest_main GTest::gmock)
endfunction()

# Reading GoogleTest and the standard library would be half the time to compile a unit test. A compiler
# cache gives up on a source that has precompiled headers, so with one there are none.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    file(CONFIGURE OUTPUT generated/nothing.cpp CONTENT "")
    add_library(unit-headers OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/generated/nothing.cpp)
    nagi_sanitize(unit-headers)
    target_precompile_headers(unit-headers PRIVATE <chrono> <filesystem> <fstream> <random> <span> <thread>
                              <gmock/gmock.h>)
endif()

# nagi_unit_test(NAME SOURCES files... [LIBRARIES targets...])
# Builds test/unit/NAME under the sanitizers. List the code under test among the SOURCES, so that
# it is instrumented too.
function(nagi_unit_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
    add_executable(${name} EXCLUDE_FROM_ALL ${arg_SOURCES})
    nagi_sanitize(${name})
    target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
    if(TARGET unit-headers)
        # A source whose flags differ too much reads the headers as text.
        target_precompile_headers(${name} REUSE_FROM unit-headers)
        target_compile_options(${name} PRIVATE -Wno-error=invalid-pch)
    endif()
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/unit)
    add_dependencies(unit-tests ${name})
endfunction()
