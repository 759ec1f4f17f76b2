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

add_library(machine-hot OBJECT EXCLUDE_FROM_ALL ${hot})
target_compile_options(machine-hot PRIVATE -O2 -fno-sanitize=undefined)
add_library(machine-around OBJECT EXCLUDE_FROM_ALL ${around})
add_library(machine-scenarios OBJECT EXCLUDE_FROM_ALL ${scenarios})
target_compile_options(machine-scenarios PRIVATE -O0 -fno-sanitize=all)

add_executable(machine EXCLUDE_FROM_ALL ${kernel})
target_compile_options(machine PRIVATE --coverage -fprofile-update=single)
target_link_options(machine PRIVATE --coverage LINKER:--undefined=__gcov_dump)
set_target_properties(machine machine-around machine-scenarios PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Never built: it tells the linter how to compile each of those sources by itself.
add_library(machine-sources OBJECT EXCLUDE_FROM_ALL ${around} ${scenarios})

add_custom_command(OUTPUT faulty-kernel.cpp DEPENDS put-faults-back faults.toml ${kernel} VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/put-faults-back faulty-kernel.cpp ${kernel})
add_executable(faulty-machine EXCLUDE_FROM_ALL faulty-kernel.cpp)

foreach(program machine faulty-machine)
    target_link_libraries(${program} PRIVATE machine-hot machine-around machine-scenarios)
    add_dependencies(unit-tests ${program})
endforeach()
