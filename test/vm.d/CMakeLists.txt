# QEMU loads the plugins, so they are for the machine that builds.
if(CMAKE_CROSSCOMPILING)
    set(plugin ${PROJECT_BINARY_DIR}/test/give-way.so)
    add_custom_command(OUTPUT ${plugin} DEPENDS give-way.cpp patches.h ../bench/plugin/qemu.h
                       COMMAND c++ -std=c++20 -O2 -Wall -Wextra -Werror -shared -fPIC -I${PROJECT_SOURCE_DIR}
                               -o ${plugin} ${CMAKE_CURRENT_SOURCE_DIR}/give-way.cpp)
    add_custom_target(give-way ALL DEPENDS ${plugin})
else()
    add_library(give-way MODULE give-way.cpp)
    set_target_properties(give-way PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
endif()

if(NOT arch_has_cards)
    return()
endif()
add_library(atomics MODULE atomics.cpp ../bench/plugin/aperture.cpp)
set_target_properties(atomics PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)

set(stub ${PROJECT_SOURCE_DIR}/arch/x86_64/stub)
file(GLOB stub_sources CONFIGURE_DEPENDS ${stub}/*.cpp ${stub}/*.S)
add_executable(card-stub ${stub_sources} ${stub}/../string.S)
target_compile_options(card-stub PRIVATE -fno-pie -mgeneral-regs-only -mno-red-zone -fno-stack-protector
                       -fcf-protection=none -fno-asynchronous-unwind-tables -fno-exceptions -fno-rtti)
target_link_options(card-stub PRIVATE -nostdlib -static -no-pie -T ${stub}/stub.ld LINKER:--build-id=none
                    LINKER:-z,max-page-size=4096 LINKER:--no-warn-rwx-segments)
set_target_properties(card-stub PROPERTIES LINK_DEPENDS ${stub}/stub.ld LINKER_LANGUAGE C
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
add_dependencies(card-stub atomics)
