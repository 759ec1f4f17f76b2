# MPI programs for test/host/prdma.t. They know nothing of the library, which the test preloads.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_compile_options(-O0 -g1)
add_compile_definitions(OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
find_package(PkgConfig REQUIRED)
add_custom_target(prdma-tests ALL)

function(add_programs mpi package)
    pkg_check_modules(test-${mpi} REQUIRED IMPORTED_TARGET ${package})
    add_library(prdma-harness-${mpi} OBJECT harness.cpp)
    target_link_libraries(prdma-harness-${mpi} PUBLIC PkgConfig::test-${mpi})
    foreach(program cases mixed)
        add_executable(prdma-${program}-${mpi} ${program}.cpp)
        set_target_properties(prdma-${program}-${mpi} PROPERTIES OUTPUT_NAME ${program}-${mpi} ENABLE_EXPORTS ON)
        target_link_libraries(prdma-${program}-${mpi} prdma-harness-${mpi})
        add_dependencies(prdma-tests prdma-${program}-${mpi})
    endforeach()

    foreach(module plugin profiler)
        add_library(prdma-${module}-${mpi} MODULE ${module}.cpp)
        set_target_properties(prdma-${module}-${mpi} PROPERTIES OUTPUT_NAME ${module}-${mpi} PREFIX "")
        target_link_libraries(prdma-${module}-${mpi} PkgConfig::test-${mpi})
        add_dependencies(prdma-tests prdma-${module}-${mpi})
    endforeach()

    foreach(binding mpif mpi mpi_f08)
        add_custom_command(OUTPUT ${binding}-${mpi} DEPENDS ring.F90
                           COMMAND ${for_target} mpifort.${mpi} -DBINDING_${binding} -o ${binding}-${mpi}
                                   ${CMAKE_CURRENT_SOURCE_DIR}/ring.F90)
        target_sources(prdma-tests PRIVATE ${binding}-${mpi})
    endforeach()
endfunction()

add_programs(openmpi ompi-c)
add_programs(mpich mpich)
