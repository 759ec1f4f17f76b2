# libprdma.so needs only the C library. It loads the build for the program's MPI from its own folder.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/prdma)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-g1 -fno-exceptions -fno-rtti -fno-plt)
add_link_options(LINKER:--no-undefined,--as-needed)

add_library(prdma MODULE preload/preload.cpp)
install(TARGETS prdma DESTINATION lib/prdma)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp lanes/*.cpp calls/*.cpp)
file(RELATIVE_PATH to_llc ${CMAKE_INSTALL_PREFIX}/lib/prdma ${CMAKE_INSTALL_FULL_LIBDIR})

function(add_build mpi package)
    pkg_check_modules(${mpi} IMPORTED_TARGET GLOBAL ${package})
    if(NOT ${mpi}_FOUND)
        return()
    endif()
    set_property(TARGET PkgConfig::${mpi} APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS OMPI_SKIP_MPICXX
                 MPICH_SKIP_MPICXX)
    add_library(prdma-${mpi} MODULE ${sources})
    target_link_libraries(prdma-${mpi} PRIVATE llc PkgConfig::${mpi})
    set_target_properties(prdma-${mpi} PROPERTIES INSTALL_RPATH $ORIGIN/${to_llc})
    add_dependencies(prdma prdma-${mpi})
    install(TARGETS prdma-${mpi} DESTINATION lib/prdma)
endfunction()

add_build(openmpi ompi-c)
add_build(mpich mpich)
