pkg_check_modules(LIBFABRIC REQUIRED IMPORTED_TARGET libfabric>=1.17)

set(sources address_vector.cpp completion_queue.cpp counter.cpp domain.cpp endpoint.cpp event_queue.cpp fabric.cpp
    info.cpp peers.cpp provider.cpp refusal.cpp transfers.cpp)
# libfabric's tables grow with its releases, and it checks the later entries for null.
set(options -Wno-missing-field-initializers)

add_library(llc-fi MODULE ${sources})
target_compile_options(llc-fi PRIVATE ${options} -fvisibility=hidden)
target_link_libraries(llc-fi PRIVATE llc PkgConfig::LIBFABRIC)
target_link_options(llc-fi PRIVATE -Wl,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(llc-fi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/libfabric)
if(NOT CMAKE_INSTALL_PREFIX STREQUAL /usr)
    set_target_properties(llc-fi PROPERTIES INSTALL_RPATH $ORIGIN/..)
endif()
install(TARGETS llc-fi DESTINATION ${CMAKE_INSTALL_LIBDIR}/libfabric)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/fi_llc.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/fabric/*.cpp)
nagi_unit_test(fabric-test SOURCES ${sources} ${tests} LIBRARIES llc PkgConfig::LIBFABRIC)
target_compile_options(fabric-test PRIVATE ${options})
set_target_properties(fabric-test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
