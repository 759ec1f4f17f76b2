# Writes generated/nagi_build_id.h: a hash of the private contract between the module, the LWK and
# mcexec, by which each refuses a partner from another build.
file(GLOB contract CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ihk/abi/*.h ${arch}/machine_facts.h ${arch}/page_bits.h
     ${arch}/page_sizes.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${contract})

set(hashes "")
foreach(header ${contract})
    file(SHA256 ${header} hash)
    string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING ${hash} 0 16 build_id)

# This leaves the file alone if it would not change.
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/nagi_build_id.h
     CONTENT "#pragma once\n#define NAGI_BUILD_ID 0x${build_id}ULL\n")
