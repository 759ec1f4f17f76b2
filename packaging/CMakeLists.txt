# What joins Nagi to the rest of a system: the module's source for DKMS, a service and a udev rule.
set(module_source src/nagi-${PROJECT_VERSION})
configure_file(dkms.conf.in dkms.conf @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/dkms.conf ${PROJECT_BINARY_DIR}/generated/nagi_build_id.h
        ${PROJECT_BINARY_DIR}/generated/nagi_image_digest.h DESTINATION ${module_source})
install(FILES ${PROJECT_BINARY_DIR}/generated/64k/nagi_image_digest.h DESTINATION ${module_source}/64k OPTIONAL)
foreach(folder linux-driver ihk/abi arch/common/driver arch/${arch_name}/driver)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder}/ DESTINATION ${module_source}/${folder} OPTIONAL
            PATTERN ".*" EXCLUDE PATTERN packages.txt EXCLUDE)
endforeach()
foreach(header comm/xpmem/device.h comm/xpmem/include/xpmem.h)
    cmake_path(GET header PARENT_PATH folder)
    install(FILES ${PROJECT_SOURCE_DIR}/${header} DESTINATION ${module_source}/${folder})
endforeach()
file(GLOB shared_headers CONFIGURE_DEPENDS ${arch}/*.h)
install(FILES ${shared_headers} DESTINATION ${module_source}/arch/${arch_name})
file(CREATE_LINK ${arch_name} ${CMAKE_CURRENT_BINARY_DIR}/this SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/this DESTINATION ${module_source}/arch)

configure_file(nagi.service.in nagi.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/nagi.service DESTINATION lib/systemd/system)
install(FILES 60-nagi.rules DESTINATION lib/udev/rules.d)

# A sample, so that installing again cannot overwrite /etc/nagi.conf.
install(FILES nagi.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/nagi)
