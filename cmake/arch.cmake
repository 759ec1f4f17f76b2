# Sets arch_name and arch, its folder, and reads that folder's build.cmake. Portable code includes "arch/this/...".
string(REPLACE aarch64 arm64 arch_name ${CMAKE_SYSTEM_PROCESSOR})
set(arch ${PROJECT_SOURCE_DIR}/arch/${arch_name})
if(NOT EXISTS ${arch}/build.cmake)
    message(FATAL_ERROR "Nagi runs on x86_64 and arm64, not on ${CMAKE_SYSTEM_PROCESSOR}")
endif()
include(${arch}/build.cmake)

# Goes before a compiler that CMake does not know, such as an MPI's.
set(for_target env NAGI_ARCH=${arch_name} ${PROJECT_SOURCE_DIR}/scripts/for-target)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/arch)
file(CREATE_LINK ${arch} ${PROJECT_BINARY_DIR}/generated/arch/this SYMBOLIC)
