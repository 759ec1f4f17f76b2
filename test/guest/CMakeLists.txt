# Programs that the guest tests run.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/guest)
add_compile_options(-g1 -fno-exceptions -fno-rtti -fno-threadsafe-statics -Wno-missing-field-initializers)
add_link_options(-Wl,--as-needed)

add_library(guest-harness OBJECT behaviour/harness.cpp behaviour/support.cpp)

# Builds the program GROUP from FOLDER/GROUP.cpp and FOLDER/GROUP-*.cpp, with any libraries that follow.
function(add_cases folder group)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/${group}.cpp ${folder}/${group}-*.cpp)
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
add_cases(behaviour wide)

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
add_cases(probes poison)
add_cases(probes tenant)

function(add_probe name source)
    add_executable(guest-${name} probes/${source})
    set_target_properties(guest-${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_options(guest-${name} PRIVATE ${ARGN})
endfunction()

add_probe(report-pie report.cpp -pie)
add_probe(report-fixed report.cpp -no-pie)
add_probe(report-static report.cpp -static)
add_probe(report-static-pie report.cpp -static-pie)
add_probe(oddities oddities.cpp -Wl,-z,execstack)
add_probe(fresh fresh.S -static -nostdlib)
add_probe(stencil stencil.cpp -fopenmp)
target_compile_options(guest-stencil PRIVATE -fopenmp -fno-tree-vectorize)
add_probe(crash crash.cpp)
target_compile_options(guest-crash PRIVATE -O0 -g2)
add_probe(debugged debugged.cpp)
target_compile_options(guest-debugged PRIVATE -O0 -g2)
