# Writes OUTPUT: the SHA-256 of IMAGE as it lies in memory, by which the module knows it under lockdown.
execute_process(COMMAND ${OBJCOPY} -O binary ${IMAGE} ${OUTPUT}.flat COMMAND_ERROR_IS_FATAL ANY)
file(SHA256 ${OUTPUT}.flat digest)
file(REMOVE ${OUTPUT}.flat)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${digest})
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#pragma once\n#define NAGI_IMAGE_DIGEST { ${bytes} }\n")
