file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${arch}/lwk/*.cpp ${arch}/lwk/*.S ${arch}/syscall/*.cpp
     ${PROJECT_SOURCE_DIR}/arch/common/lwk/*.cpp)

set(code_flags ${arch_lwk_flags} -fno-asynchronous-unwind-tables -fno-exceptions -fno-rtti -fno-threadsafe-statics
    -fno-strict-aliasing -fwrapv -Wframe-larger-than=3072 -flto -flto-partition=one)
# With the usual budget for inlining, any new code pushes something out of the path of a fault.
list(APPEND code_flags --param=inline-unit-growth=80)
add_library(lwk OBJECT ${sources} ${arch}/string.S)
target_include_directories(lwk PRIVATE ${arch}/lwk)
target_compile_options(lwk PRIVATE ${code_flags} -Wno-invalid-offsetof)
foreach(header algorithm array atomic bit csignal cstring ctime limits memory optional span string_view utility)
    target_precompile_headers(lwk PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
endforeach()
set_target_properties(lwk PROPERTIES POSITION_INDEPENDENT_CODE OFF)

function(link_image name symbols_from)
    set(table ${CMAKE_CURRENT_BINARY_DIR}/${name}-symbols.S)
    add_custom_command(OUTPUT ${table} DEPENDS symbols.cmake ${symbols_from} VERBATIM
        COMMAND ${CMAKE_COMMAND} -D NM=${CMAKE_NM} -D OUTPUT=${table}
                -D IMAGE=$<$<BOOL:${symbols_from}>:${CMAKE_CURRENT_BINARY_DIR}/${symbols_from}>
                -P ${CMAKE_CURRENT_SOURCE_DIR}/symbols.cmake)
    add_executable(${name} $<TARGET_OBJECTS:lwk> ${table})
    target_link_options(${name} PRIVATE ${code_flags} -nostdlib -static -no-pie -T ${arch}/lwk/image.ld
                        LINKER:--build-id=none LINKER:-z,max-page-size=4096)
    set_target_properties(${name} PROPERTIES LINK_DEPENDS ${arch}/lwk/image.ld LINKER_LANGUAGE C
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# The first link only tells where each function lies.
link_image(nameless.img "")
link_image(nagi.img nameless.img)
# Each boot reads the whole file, nearly all of which is debugging information.
target_link_options(nagi.img PRIVATE LINKER:--compress-debug-sections=zlib)
set_target_properties(nagi.img PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/nagi)
add_custom_command(TARGET nagi.img POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -D OBJCOPY=${CMAKE_OBJCOPY} -D IMAGE=$<TARGET_FILE:nagi.img>
            -D OUTPUT=${PROJECT_BINARY_DIR}/generated/nagi_image_digest.h -P ${CMAKE_CURRENT_SOURCE_DIR}/digest.cmake)

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/kernel/*.cpp)
nagi_unit_test(kernel-test SOURCES ${tests})
target_include_directories(kernel-test PRIVATE ${arch}/lwk)

if(arch_has_cards)
    file(GLOB emulator CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/emulation/*.cpp
         ${PROJECT_SOURCE_DIR}/test/unit/emulation/*.S ${arch}/lwk/emulation/*.cpp)
    nagi_unit_test(emulation-test SOURCES ${emulator})
endif()
