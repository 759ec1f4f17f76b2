find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
include(record/record.cmake)
include(waits/waits.cmake)
include(proxy/view/unit.cmake)

# It has no C library, since the thread pointer, the robust list and signals 32 and 33 are the program's.
# So are the vector registers, which the driver fills for a tracer.
file(GLOB program_sources CONFIGURE_DEPENDS program/*.cpp)
file(GLOB_RECURSE proxy_sources CONFIGURE_DEPENDS proxy/*.cpp)
function(add_proxy name shift folder)
    add_executable(${name} ${proxy_sources} ${program_sources} ${arch}/proxy/entry.S ${arch}/string.S)
    target_compile_definitions(${name} PRIVATE NAGI_PAGE_SHIFT=${shift})
    target_compile_options(${name} PRIVATE -fPIE -fvisibility=hidden -fno-stack-protector -U_FORTIFY_SOURCE
                           -fno-exceptions -fno-rtti -fno-threadsafe-statics -ffunction-sections ${arch_proxy_flags})
    target_link_options(${name} PRIVATE -nostdlib -static-pie LINKER:--gc-sections LINKER:-z,noseparate-code)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C
                          RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/nagi${folder})
endfunction()
nagi_for_each_page_size(add_proxy nagi-proxy)
if(arch_has_cards)
    include(${arch}/vdso/vdso.cmake)
endif()

# Static, so that it starts quickly and the program's LD_PRELOAD does not reach it.
add_executable(mcexec main.cpp job.cpp rank.cpp ${program_sources} supervisor.cpp ../ihk/lib/lists.cpp options.cpp)
target_link_libraries(mcexec PRIVATE mcexec-record CLI11::CLI11 fmt::fmt-header-only)
target_link_options(mcexec PRIVATE -static LINKER:--gc-sections LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/parser.ld)
set_target_properties(mcexec PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/parser.ld)
target_compile_options(mcexec PRIVATE -g1)
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O1)
add_dependencies(mcexec nagi-proxy mcexec-waits)
install(TARGETS mcexec)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/docs/man/mcexec.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/mcexec DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/mcexec/*.cpp)
nagi_unit_test(mcexec-test SOURCES ${tests} rank.cpp program/elf_file.cpp program/vdso.cpp)
