# A card's vDSO, which the proxy carries.
add_library(card-vdso MODULE ${arch}/vdso/vdso.cpp)
target_compile_options(card-vdso PRIVATE -fno-stack-protector -fno-exceptions -fasynchronous-unwind-tables
                       -fvisibility-inlines-hidden -mgeneral-regs-only)
target_link_options(card-vdso PRIVATE -nostdlib -s LINKER:-T,${arch}/vdso/vdso.ld LINKER:-soname,linux-vdso.so.1
                    LINKER:--hash-style=both,--eh-frame-hdr,--build-id=none,--no-undefined,-z,max-page-size=4096)
set_target_properties(card-vdso PROPERTIES PREFIX "" LINKER_LANGUAGE C LINK_DEPENDS ${arch}/vdso/vdso.ld
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(${arch}/proxy/card_vdso.S PROPERTIES COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR}
                            OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/card-vdso.so)
target_sources(nagi-proxy PRIVATE ${arch}/proxy/card_vdso.S)
add_dependencies(nagi-proxy card-vdso)
