# What `make bench` runs. None of it is built by default.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bench)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/bench)
add_link_options(-Wl,--as-needed)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/test/bench)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${arch_name} ${PROJECT_BINARY_DIR}/generated/test/bench/this SYMBOLIC)

# QEMU loads it, so it is for the machine that builds.
if(CMAKE_CROSSCOMPILING)
    set(counter ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/counter.so)
    file(GLOB headers marks.h plugin/*.h)
    add_custom_command(OUTPUT ${counter} DEPENDS plugin/counter.cpp plugin/lines.cpp ${headers}
                       COMMAND c++ -std=c++20 -O2 -Wall -Wextra -Werror -shared -fPIC -I${PROJECT_SOURCE_DIR}
                               -o ${counter} plugin/counter.cpp plugin/lines.cpp
                       WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    add_custom_target(bench-counter DEPENDS ${counter})
else()
    add_library(bench-counter MODULE EXCLUDE_FROM_ALL plugin/counter.cpp plugin/lines.cpp)
    set_target_properties(bench-counter PROPERTIES OUTPUT_NAME counter PREFIX "")
endif()

add_library(bench-window OBJECT EXCLUDE_FROM_ALL programs/window.cpp)
add_executable(bench-measure EXCLUDE_FROM_ALL programs/measure.cpp programs/operations.cpp
               programs/call_operations.cpp programs/process_operations.cpp programs/node_operations.cpp
               programs/link_operations.cpp)
set_target_properties(bench-measure PROPERTIES OUTPUT_NAME measure)
target_link_libraries(bench-measure bench-window)

add_executable(bench-halo EXCLUDE_FROM_ALL programs/halo.cpp)
set_target_properties(bench-halo PROPERTIES OUTPUT_NAME halo)
target_link_libraries(bench-halo bench-window)

add_library(bench-computation OBJECT EXCLUDE_FROM_ALL programs/computation.cpp)
add_executable(bench-compute EXCLUDE_FROM_ALL programs/compute.cpp)
set_target_properties(bench-compute PROPERTIES OUTPUT_NAME compute)
target_link_libraries(bench-compute bench-computation bench-window)

add_executable(bench-results EXCLUDE_FROM_ALL programs/results.cpp ../guest/parallel/nodes.cpp)
set_target_properties(bench-results PROPERTIES OUTPUT_NAME results)
target_compile_options(bench-results PRIVATE -fopenmp)
target_link_libraries(bench-results bench-window numa -fopenmp)

add_executable(bench-dma EXCLUDE_FROM_ALL programs/dma.cpp ../guest/devices/edu.cpp)
set_target_properties(bench-dma PROPERTIES OUTPUT_NAME dma)
target_link_libraries(bench-dma bench-window)

add_library(bench-works OBJECT EXCLUDE_FROM_ALL programs/comm/exchange.cpp programs/comm/meeting.cpp
            programs/comm/message_works.cpp programs/comm/pattern_works.cpp)
function(add_comm_program name source)
    add_executable(bench-${name} EXCLUDE_FROM_ALL programs/comm/${source}.cpp)
    set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(bench-${name} bench-window ${ARGN})
endfunction()
add_comm_program(exchange-llc llc bench-works llc)
add_comm_program(exchange-ucx ucx bench-works ucp ucs)
add_comm_program(one-sided one-sided llc)

# Through the wrapper, so that configuring needs no MPI.
function(add_rank name mpi source)
    set(rank ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
    set(inputs ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source}.cpp $<TARGET_OBJECTS:bench-window> ${ARGN})
    add_custom_command(OUTPUT ${rank} DEPENDS ${inputs} COMMAND_EXPAND_LISTS
                       COMMAND ${for_target} mpicxx.${mpi} -std=c++20 -O2 -Wall -Wextra -Werror -DOMPI_SKIP_MPICXX
                               -DMPICH_SKIP_MPICXX -I${PROJECT_SOURCE_DIR} -I${PROJECT_BINARY_DIR}/generated
                               -Wl,--as-needed -o ${rank} ${inputs})
    set(ranks ${ranks} ${rank} PARENT_SCOPE)
endfunction()
add_rank(compute-mpi openmpi compute-mpi $<TARGET_OBJECTS:bench-computation>)
add_rank(init-mpi openmpi init-mpi)
add_rank(exchange-openmpi openmpi comm/mpi $<TARGET_OBJECTS:bench-works>)
add_rank(exchange-mpich mpich comm/mpi $<TARGET_OBJECTS:bench-works>)

add_custom_target(bench-programs DEPENDS bench-counter bench-measure bench-compute bench-halo bench-results bench-dma
                  bench-exchange-llc bench-exchange-ucx bench-one-sided ${ranks})

if(NOT arch_has_cards)
    return()
endif()
add_library(bench-traffic MODULE EXCLUDE_FROM_ALL plugin/traffic.cpp plugin/ledger.cpp plugin/aperture.cpp
            plugin/entrances.cpp)
set_target_properties(bench-traffic PROPERTIES OUTPUT_NAME traffic PREFIX "")
add_library(bench-slow-reads MODULE EXCLUDE_FROM_ALL plugin/slow-reads.cpp plugin/aperture.cpp)
set_target_properties(bench-slow-reads PROPERTIES OUTPUT_NAME slow-reads PREFIX "")

add_executable(bench-crossings EXCLUDE_FROM_ALL programs/crossings.cpp)
set_target_properties(bench-crossings PROPERTIES OUTPUT_NAME crossings)
target_link_libraries(bench-crossings bench-window)

add_custom_target(bench-card DEPENDS bench-counter bench-traffic bench-measure bench-compute bench-crossings)
add_dependencies(bench-programs bench-card bench-slow-reads)
