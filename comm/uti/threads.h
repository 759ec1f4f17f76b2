// Makes utility threads, on Linux or on the LWK.
#pragma once

#include <uti.h>

#include <atomic>

namespace nagi::uti {

inline std::atomic<UTI_LOGLEVEL> log_level = UTI_LOGLEVEL_ERR;

using Routine = void* (*)(void*);
using Create = int (*)(pthread_t*, const pthread_attr_t*, Routine, void*);

// `create` is the C library's pthread_create(). Returns 0 or an errno.
int start_thread(Create create, pthread_t* thread, const pthread_attr_t* attr, Routine routine,
                 void* argument, const uti_attr_t& attributes);

// For one that runs already. It keeps off the CPUs of the process's first thread.
void convert_thread(pid_t thread);

} // namespace nagi::uti
