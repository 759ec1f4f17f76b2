set(sources cpus.cpp placement.cpp threads.cpp topology.cpp)
add_library(uti-threads OBJECT ${sources})
target_include_directories(uti-threads PUBLIC include)

add_library(uti SHARED interface.cpp)
target_include_directories(uti PUBLIC include)
target_link_libraries(uti PUBLIC Threads::Threads PRIVATE uti-threads)
target_link_options(uti PRIVATE -Wl,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(uti PROPERTIES SOVERSION 1 VERSION 1.0.0)
configure_file(uti.pc.in uti.pc @ONLY)
install(TARGETS uti)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/uti.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/uti.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)

# It brings no libstdc++ into a program, which may come with a newer one.
add_library(uti-preload MODULE choice.cpp preload.cpp)
target_link_libraries(uti-preload PRIVATE uti-threads Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(uti-preload PRIVATE -static-libstdc++
                    -Wl,--no-undefined,--gc-sections,-z,now,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/preload.map)
set_target_properties(uti-preload PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/nagi)

nagi_unit_test(uti-test SOURCES ${sources} choice.cpp interface.cpp ${PROJECT_SOURCE_DIR}/test/unit/uti/uti_test.cpp)
target_include_directories(uti-test PRIVATE include)
