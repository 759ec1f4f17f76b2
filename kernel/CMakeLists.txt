file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${arch}/lwk/*.cpp ${arch}/lwk/*.S ${arch}/syscall/*.cpp
     ${PROJECT_SOURCE_DIR}/arch/common/lwk/*.cpp)

set(code_flags ${arch_lwk_flags} -fno-asynchronous-unwind-tables -fno-exceptions -fno-rtti -fno-threadsafe-statics
    -fno-strict-aliasing -fwrapv -Wframe-larger-than=3072 -flto -flto-partition=one)
# With the usual budget for inlining, any new code pushes something out of the path of a fault.
list(APPEND code_flags --param=inline-unit-growth=80)

function(compile_lwk objects shift)
    add_library(${objects} OBJECT EXCLUDE_FROM_ALL ${sources} ${arch}/string.S)
    target_include_directories(${objects} PRIVATE ${arch}/lwk)
    target_compile_definitions(${objects} PRIVATE NAGI_PAGE_SHIFT=${shift})
    target_compile_options(${objects} PRIVATE ${code_flags} -Wno-invalid-offsetof)
    foreach(header algorithm array atomic bit csignal cstring ctime limits memory optional span string_view utility)
        target_precompile_headers(${objects} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
    endforeach()
    set_target_properties(${objects} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
endfunction()

set(layout ${PROJECT_SOURCE_DIR}/arch/common/lwk/image.ld)
function(link_image name objects shift symbols_from)
    set(table ${CMAKE_CURRENT_BINARY_DIR}/${name}-symbols.S)
    add_custom_command(OUTPUT ${table} DEPENDS symbols.cmake ${symbols_from} VERBATIM
        COMMAND ${CMAKE_COMMAND} -D NM=${CMAKE_NM} -D OUTPUT=${table}
                -D IMAGE=$<$<BOOL:${symbols_from}>:${CMAKE_CURRENT_BINARY_DIR}/${symbols_from}>
                -P ${CMAKE_CURRENT_SOURCE_DIR}/symbols.cmake)
    add_executable(${name} $<TARGET_OBJECTS:${objects}> ${table})
    math(EXPR page_size "1 << ${shift}")
    target_link_options(${name} PRIVATE ${code_flags} -nostdlib -static -no-pie -T ${layout}
                        LINKER:--build-id=none LINKER:-z,max-page-size=${page_size})
    set_target_properties(${name} PROPERTIES LINK_DEPENDS ${layout} LINKER_LANGUAGE C
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

function(add_image name shift folder)
    string(REPLACE nagi.img lwk objects ${name})
    string(REPLACE nagi nameless nameless ${name})
    compile_lwk(${objects} ${shift})
    # The first link only tells where each function lies.
    link_image(${nameless} ${objects} ${shift} "")
    set_target_properties(${nameless} PROPERTIES EXCLUDE_FROM_ALL ON)
    link_image(${name} ${objects} ${shift} ${nameless})
    # Each boot reads the whole file, nearly all of which is debugging information.
    target_link_options(${name} PRIVATE LINKER:--compress-debug-sections=zlib)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/nagi${folder})
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated${folder})
    add_custom_command(TARGET ${name} POST_BUILD VERBATIM
        COMMAND ${CMAKE_COMMAND} -D OBJCOPY=${CMAKE_OBJCOPY} -D IMAGE=$<TARGET_FILE:${name}>
                -D OUTPUT=${PROJECT_BINARY_DIR}/generated${folder}/nagi_image_digest.h
                -P ${CMAKE_CURRENT_SOURCE_DIR}/digest.cmake)
endfunction()
nagi_for_each_page_size(add_image nagi.img)

file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/kernel/*.cpp)
nagi_unit_test(kernel-test SOURCES ${tests})
target_include_directories(kernel-test PRIVATE ${arch}/lwk)
target_compile_definitions(kernel-test PRIVATE NAGI_PAGE_SHIFT=12)

foreach(shift 12 16)
    nagi_unit_test(arm64-entries-${shift}-test SOURCES ${PROJECT_SOURCE_DIR}/test/unit/arm64/page_entry_test.cpp)
    target_compile_options(arm64-entries-${shift}-test PRIVATE -iquote${PROJECT_SOURCE_DIR}/test/machine/arm64
                           -DNAGI_PAGE_SHIFT=${shift})
endforeach()

if(arch_has_cards)
    file(GLOB emulator CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/unit/emulation/*.cpp
         ${PROJECT_SOURCE_DIR}/test/unit/emulation/*.S ${arch}/lwk/emulation/*.cpp)
    nagi_unit_test(emulation-test SOURCES ${emulator})
endif()
