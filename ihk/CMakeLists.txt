find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(KMOD REQUIRED IMPORTED_TARGET libkmod)

# Nothing here is hot, and the optimiser would double the time to build it.
add_compile_options(-O0 -g1)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include_directories(${arch})

# The commands link libihk's code directly, since its C interface has no room for the reason of an error.
add_library(ihk-core STATIC lib/admin_lock.cpp lib/card_record.cpp lib/device.cpp lib/dump.cpp lib/file.cpp
            lib/image.cpp lib/instance.cpp lib/interrupts.cpp lib/linux_settings.cpp lib/lists.cpp lib/node_memory.cpp
            lib/partition_memory.cpp lib/pool.cpp lib/record_draft.cpp lib/topology_record.cpp)
target_link_libraries(ihk-core PUBLIC fmt::fmt Threads::Threads)

# It reads every word of a kernel that may have gigabytes.
set_source_files_properties(lib/partition_memory.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_library(ihk SHARED c/boundary.cpp c/counter_calls.cpp c/environment_calls.cpp c/instance_calls.cpp c/job_calls.cpp
            c/pool_calls.cpp)
target_include_directories(ihk PUBLIC include)
target_link_libraries(ihk PRIVATE ihk-core)
target_link_options(ihk PRIVATE -Wl,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
set_target_properties(ihk PROPERTIES SOVERSION 1 VERSION 1.0.0)
configure_file(c/ihk.pc.in ihk.pc @ONLY)
install(TARGETS ihk)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ihk.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_library(ihk-commands STATIC cli/actions.cpp cli/amounts.cpp cli/command.cpp cli/worker.cpp boot/boot.cpp
            boot/boot_plan.cpp boot/holders.cpp boot/installation.cpp boot/topology.cpp)
target_link_libraries(ihk-commands PUBLIC ihk-core PRIVATE CLI11::CLI11 PkgConfig::HWLOC PkgConfig::KMOD)

foreach(program ihkconfig ihkosctl mcreboot mcstop mcstat)
    add_executable(${program} commands/${program}.cpp)
    target_link_libraries(${program} PRIVATE ihk-commands)
    target_link_options(${program} PRIVATE -Wl,--as-needed)
endforeach()
target_sources(mcreboot PRIVATE check/check.cpp check/child.cpp check/report.cpp)
target_sources(mcstat PRIVATE survey/json.cpp survey/survey.cpp survey/text.cpp process/process.cpp)
# It writes a process's files with the proxy's own code.
foreach(name address_space bits lines mappings output path task usage)
    target_sources(mcstat PRIVATE ../mcexec/proxy/view/${name}.cpp)
endforeach()
target_link_libraries(mcstat PRIVATE nlohmann_json::nlohmann_json)
install(TARGETS mcstat)
install(TARGETS ihkconfig ihkosctl DESTINATION sbin)

# The scripts and their programs find each other, and lib/nagi, by relative paths.
function(nagi_wrap program script)
    set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/nagi)
    configure_file(commands/wrapper.sh.in ${PROJECT_BINARY_DIR}/bin/${script} @ONLY)
    install(TARGETS ${program} DESTINATION libexec/nagi)
    install(PROGRAMS ${PROJECT_BINARY_DIR}/bin/${script} DESTINATION sbin)
endfunction()
nagi_wrap(mcreboot mcreboot.sh)
nagi_wrap(mcstop mcstop+release.sh)

add_executable(mcreboot-probe check/probe.cpp)
target_compile_options(mcreboot-probe PRIVATE -O2)
set_target_properties(mcreboot-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/nagi)
install(TARGETS mcreboot-probe DESTINATION libexec/nagi)

set(pages ${PROJECT_SOURCE_DIR}/docs/man)
install(FILES ${pages}/mcstat.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${pages}/libihk.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
foreach(command ihkconfig ihkosctl mcreboot.sh mcstop+release.sh)
    install(FILES ${pages}/${command}.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
endforeach()
# Bash loads a completion by its command's name.
foreach(command ihkconfig ihkosctl mcreboot.sh mcstop+release.sh mcstat)
    install(FILES completion/admin RENAME ${command} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/ihk/*.cpp)
nagi_unit_test(ihk-test LIBRARIES ihk-commands PkgConfig::HWLOC
               SOURCES ${tests} boot/boot_plan.cpp boot/topology.cpp check/report.cpp survey/text.cpp lib/dump.cpp
                       lib/image.cpp lib/lists.cpp lib/partition_memory.cpp)
