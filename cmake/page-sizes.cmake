# The LWK and the proxy are built once for each size of page. Those for 64 KiB lie in lib/nagi/64k.
option(ALL_PAGE_SIZES "Build for 64 KiB pages by default, and not only with the target pages-64k" OFF)
add_custom_target(pages-64k)

# nagi_for_each_page_size(FUNCTION NAME)
# FUNCTION(TARGET SHIFT FOLDER) makes a target. It is NAME for 4 KiB, and NAME-64k for 64 KiB.
function(nagi_for_each_page_size define name)
    cmake_language(CALL ${define} ${name} 12 "")
    if(arch_has_64k_pages)
        cmake_language(CALL ${define} ${name}-64k 16 /64k)
        set_target_properties(${name}-64k PROPERTIES OUTPUT_NAME ${name} EXCLUDE_FROM_ALL $<NOT:$<BOOL:${ALL_PAGE_SIZES}>>)
        add_dependencies(pages-64k ${name}-64k)
    endif()
endfunction()
