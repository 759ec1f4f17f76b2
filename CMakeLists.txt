cmake_minimum_required(VERSION 3.25)
project(nagi VERSION 0.1.0 LANGUAGES C CXX ASM)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-O2 -g -Wall -Wextra -Werror)
add_compile_definitions(NAGI_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)

include(GNUInstallDirs)
include(cmake/arch.cmake)
include(cmake/build-id.cmake)
include(cmake/page-sizes.cmake)
include(cmake/unit-test.cmake)

file(GLOB lists RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
     */CMakeLists.txt tools/*/CMakeLists.txt test/*/CMakeLists.txt)
list(TRANSFORM lists REPLACE "/CMakeLists.txt" "" OUTPUT_VARIABLE all_parts)
# These are for the machine that builds, and the simulated machine is an x86-64.
if(CMAKE_CROSSCOMPILING)
    list(REMOVE_ITEM all_parts test/fuzz)
endif()
if(NOT arch_name STREQUAL x86_64)
    list(REMOVE_ITEM all_parts test/machine)
endif()
set(PARTS "" CACHE STRING "Folders to build, joined by semicolons. Empty means all.")
if(NOT PARTS)
    set(PARTS ${all_parts})
endif()
foreach(part ${PARTS})
    add_subdirectory(${part})
endforeach()

# The LWK's image, the proxy, and the modules that Kbuild has put beside them.
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/nagi DESTINATION lib OPTIONAL PATTERN nagi-proxy
        PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
