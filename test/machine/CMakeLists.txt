# The LWK on the host: `machine` has its real code, and `faulty-machine` has the faults of faults.toml besides.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/machine)

set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
add_compile_options(-Og -g1 ${sanitizers} -fno-inline-atomics -fno-exceptions -fno-rtti -fno-strict-aliasing -fwrapv)
add_link_options(${sanitizers})
include_directories(${CMAKE_CURRENT_SOURCE_DIR})

file(GLOB_RECURSE kernel CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernel/*.cpp)
file(GLOB_RECURSE around CONFIGURE_DEPENDS *.cpp)
file(GLOB scenarios CONFIGURE_DEPENDS scenarios/*.cpp)
set(hot hardware/scheduler.cpp hardware/stores.cpp hardware/memory.cpp)
list(TRANSFORM hot PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(REMOVE_ITEM around ${scenarios} ${hot})

# The machine with the page table entries of that folder. Its options follow.
function(add_machine name entries)
    add_library(${name}-entries INTERFACE)
    target_include_directories(${name}-entries INTERFACE ${entries})
    target_compile_options(${name}-entries INTERFACE ${ARGN})
    add_library(${name}-hot OBJECT EXCLUDE_FROM_ALL ${hot})
    target_compile_options(${name}-hot PRIVATE -O2 -fno-sanitize=undefined)
    add_library(${name}-around OBJECT EXCLUDE_FROM_ALL ${around})
    add_library(${name}-scenarios OBJECT EXCLUDE_FROM_ALL ${scenarios})
    target_compile_options(${name}-scenarios PRIVATE -O0 -fno-sanitize=all)
    foreach(part hot around scenarios)
        target_link_libraries(${name}-${part} PUBLIC ${name}-entries)
    endforeach()
    add_executable(${name} EXCLUDE_FROM_ALL ${kernel})
    target_link_libraries(${name} PRIVATE ${name}-hot ${name}-around ${name}-scenarios)
    set_target_properties(${name} ${name}-around ${name}-scenarios PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

add_machine(machine x86_64)
target_compile_options(machine PRIVATE --coverage -fprofile-update=single)
target_link_options(machine PRIVATE --coverage LINKER:--undefined=__gcov_dump)

# test/site/machine-arm64.t builds these. A folder of -iquote is searched before the one that has arch/this.
add_machine(machine-arm64-4k arm64 -iquote${CMAKE_CURRENT_SOURCE_DIR}/arm64 -DNAGI_PAGE_SHIFT=12)
add_machine(machine-arm64-64k arm64 -iquote${CMAKE_CURRENT_SOURCE_DIR}/arm64 -DNAGI_PAGE_SHIFT=16)

# Never built: it tells the linter how to compile each of those sources by itself.
add_library(machine-sources OBJECT EXCLUDE_FROM_ALL ${around} ${scenarios})
target_link_libraries(machine-sources PRIVATE machine-entries)

add_custom_command(OUTPUT faulty-kernel.cpp DEPENDS put-faults-back faults.toml ${kernel} VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/put-faults-back faulty-kernel.cpp ${kernel})
add_executable(faulty-machine EXCLUDE_FROM_ALL faulty-kernel.cpp)
target_link_libraries(faulty-machine PRIVATE machine-hot machine-around machine-scenarios)
add_dependencies(unit-tests machine faulty-machine)
