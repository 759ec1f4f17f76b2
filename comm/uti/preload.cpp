// libuti-preload.so: makes utility threads of those that UTI_THREADS and UTI_THREAD_RANK pick.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdlib>
#include <span>

#include "comm/uti/choice.h"
#include "comm/uti/threads.h"

namespace nagi::uti {
namespace {

const char* setting(const char* name)
{
    const char* const value = std::getenv(name);
    return value ? value : "";
}

// Threads may start before this library's constructors, and after its destructors.
const Choice& choice()
{
    static const Choice& chosen = *new Choice(setting("UTI_THREADS"));
    return chosen;
}

template <auto own> auto original(const char* name)
{
    static const auto next = reinterpret_cast<decltype(own)>(dlsym(RTLD_NEXT, name));
    return next;
}

// dlopen() holds the loader's lock while a constructor runs, which may wait for a thread that comes here. So
// whatever takes that lock is done first, and dladdr() is of no use.
[[gnu::constructor]] void prepare()
{
    original<pthread_create>("pthread_create");
    original<pthread_setname_np>("pthread_setname_np");
    original<prctl>("prctl");
    void* frame = nullptr;
    backtrace(&frame, 1);
}

std::string_view library_of(const void* code)
{
    dl_find_object found;
    return _dl_find_object(const_cast<void*>(code), &found) == 0 ? found.dlfo_link_map->l_name : "";
}

// std::thread starts a thread for its own caller.
std::string_view starting_library(const void* caller)
{
    const auto is_go_between = [](std::string_view path) {
        return path.find("/libstdc++.") != path.npos || path.find("/libc++.") != path.npos;
    };
    if (!is_go_between(library_of(caller)))
        return library_of(caller);
    std::array<void*, 8> frames;
    bool has_passed = false;
    for (const void* frame : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
        has_passed |= frame == caller;
        if (has_passed && !is_go_between(library_of(frame)))
            return library_of(frame);
    }
    return {};
}

// Each process counts its own threads, from 1.
bool has_wanted_rank()
{
    static std::atomic<long> started;
    [[maybe_unused]] static const int in_child = pthread_atfork(nullptr, nullptr, [] { started = 0; });
    return ++started == std::atol(setting("UTI_THREAD_RANK"));
}

bool is_picked(Routine routine, const void* caller)
{
    return has_wanted_rank() || choice().has_library(library_of(reinterpret_cast<void*>(routine))) ||
           choice().has_library(starting_library(caller));
}

// The C library tells a thread's id only as a part of its clock's.
void note_name(pthread_t thread, const char* name)
{
    if (clockid_t clock = 0; choice().has_name(name) && pthread_getcpuclockid(thread, &clock) == 0)
        convert_thread(~(clock >> 3));
}

} // namespace
} // namespace nagi::uti

using namespace nagi::uti;

int pthread_create(pthread_t* thread, const pthread_attr_t* attr, Routine routine, void* argument) noexcept
{
    const Create create = original<pthread_create>("pthread_create");
    if (!is_picked(routine, __builtin_return_address(0)))
        return create(thread, attr, routine, argument);
    return start_thread(create, thread, attr, routine, argument, {});
}

int pthread_setname_np(pthread_t thread, const char* name) noexcept
{
    const int error = original<pthread_setname_np>("pthread_setname_np")(thread, name);
    if (!error)
        note_name(thread, name);
    return error;
}

int prctl(int option, ...) noexcept
{
    std::array<unsigned long, 4> given;
    va_list arguments;
    va_start(arguments, option);
    for (unsigned long& argument : given)
        argument = va_arg(arguments, unsigned long);
    va_end(arguments);
    const auto next = original<prctl>("prctl");
    const int result = next(option, given[0], given[1], given[2], given[3]);

    // Linux may have cut it short.
    if (std::array<char, 16> name;
        option == PR_SET_NAME && result == 0 && next(PR_GET_NAME, name.data()) == 0)
        note_name(pthread_self(), name.data());
    return result;
}
