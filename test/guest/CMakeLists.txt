# Programs that the guest tests run.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/guest)
add_compile_options(-g1 -fno-exceptions -fno-rtti -fno-threadsafe-statics -Wno-missing-field-initializers)
add_link_options(-Wl,--as-needed)

# Portable cases include "test/guest/this/...", which is the folder of the CPU that they are built for.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/test/guest)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${arch_name} ${PROJECT_BINARY_DIR}/generated/test/guest/this SYMBOLIC)

add_library(guest-harness OBJECT behaviour/harness.cpp behaviour/support.cpp)

# Builds the program GROUP from GROUP.cpp and GROUP-*.cpp in FOLDER and in the CPU's, with any libraries that follow.
function(add_cases folder group)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/${group}.cpp ${folder}/${group}-*.cpp ${arch_name}/${group}-*.cpp)
    add_executable(guest-${group} ${sources})
    set_target_properties(guest-${group} PROPERTIES OUTPUT_NAME ${group})
    # Unoptimised, every load and store of a case is really made.
    target_compile_options(guest-${group} PRIVATE -O0)
    target_link_libraries(guest-${group} guest-harness ${ARGN})
endfunction()

foreach(group signals process exec threads futex time memory mappings sharing tracing)
    add_cases(behaviour ${group})
endforeach()
add_cases(behaviour io aio uring)
add_cases(behaviour numa numa)
add_cases(behaviour events)
add_cases(behaviour counters)

if(TARGET xpmem)
    add_cases(attaching attaching uti xpmem)
    add_cases(probes poison xpmem)
    add_cases(behaviour utility uti)
    add_cases(probes aside uti xpmem)
endif()

add_library(guest-nodes OBJECT parallel/nodes.cpp)
add_cases(parallel transfers guest-nodes numa)
add_cases(parallel helpers guest-nodes numa)

add_library(guest-edu OBJECT devices/edu.cpp)
add_cases(devices vfio guest-edu)

add_library(guest-random-calls OBJECT safety/calls.cpp)
add_cases(safety isolation)
add_cases(safety faults)
add_cases(safety fuzz guest-random-calls)
add_cases(safety driver guest-random-calls -static-pie) # As the proxy is, to lie above the window.
add_cases(probes silence)
add_cases(probes housekeeping)
add_cases(probes huge)
add_cases(probes far)
add_cases(probes pvas)
add_cases(probes tenant)
add_cases(probes metering)
target_sources(guest-metering PRIVATE ${PROJECT_SOURCE_DIR}/mcexec/record/work.cpp)

function(add_probe name source)
    add_executable(guest-${name} ${source})
    set_target_properties(guest-${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_options(guest-${name} PRIVATE ${ARGN})
endfunction()

add_probe(report-pie probes/report.cpp -pie)
add_probe(report-fixed probes/report.cpp -no-pie)
add_probe(report-static probes/report.cpp -static)
add_probe(report-static-pie probes/report.cpp -static-pie)
add_probe(oddities probes/oddities.cpp -Wl,-z,execstack)
add_probe(fresh ${arch_name}/fresh.S -static -nostdlib)
add_probe(stencil probes/stencil.cpp -fopenmp)
target_compile_options(guest-stencil PRIVATE -fopenmp -fno-tree-vectorize)
add_probe(profiled probes/profiled.cpp)
target_compile_options(guest-profiled PRIVATE -O0)
target_link_libraries(guest-profiled papi)
add_probe(crash probes/crash.cpp)
target_compile_options(guest-crash PRIVATE -O0 -g2)
add_probe(debugged probes/debugged.cpp)
target_compile_options(guest-debugged PRIVATE -O0 -g2)
add_probe(watched probes/watched.cpp)
target_compile_options(guest-watched PRIVATE -g2)
add_probe(watched-gprof probes/watched.cpp -pg)
target_compile_options(guest-watched-gprof PRIVATE -pg)

include(${arch_name}/programs.cmake)

# LLC's cases also run on the host, with the library under the sanitizers.
if(TARGET llc)
    add_library(llc-cases OBJECT llc/ranks.cpp)
    file(GLOB sources CONFIGURE_DEPENDS llc/llc*.cpp)
    target_sources(llc-cases PRIVATE ${sources})
    target_compile_options(llc-cases PRIVATE -O0)
    target_include_directories(llc-cases PRIVATE ${PROJECT_SOURCE_DIR}/comm/llc/include)
    add_executable(guest-llc)
    set_target_properties(guest-llc PROPERTIES OUTPUT_NAME llc)
    target_link_libraries(guest-llc llc-cases guest-harness llc)

    add_executable(llc-sanitized EXCLUDE_FROM_ALL)
    nagi_sanitize(llc-sanitized)
    # The check of virtual calls needs a free descriptor, and one case leaves none.
    target_compile_options(llc-sanitized PRIVATE -fexceptions -frtti -fthreadsafe-statics -fno-sanitize=vptr)
    target_link_libraries(llc-sanitized PRIVATE llc-cases guest-harness llc-sources)
    set_target_properties(llc-sanitized PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    add_dependencies(unit-tests llc-sanitized)
endif()
