// The library that is preloaded. It defines MPI's calls for any MPI, and does nothing until the first is
// made.
//
// It defines the PMPI_ names too. Open MPI's Fortran bindings and MPICH's mpi_f08 call those, and so does a
// profiler, which therefore stays on top.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <array>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "comm/prdma/preload/attach.h"

namespace prdma {
namespace {

// Every argument of these calls is an integer or a pointer, which takes one register or one word of stack.
using Word = uintptr_t;

enum Call {
#define CALL(name, arguments) name,
#include "comm/prdma/preload/calls.def"
#undef CALL
    call_count
};

enum Prefix { MPI, PMPI };

constexpr const char* names[call_count][2] = {
#define CALL(name, arguments) {"MPI_" #name, "PMPI_" #name},
#include "comm/prdma/preload/calls.def"
#undef CALL
};

struct Build {
    const char* mpi;
    const char* file;
};

constexpr Build builds[] = {{"libmpi.so.40", "libprdma-openmpi.so"}, {"libmpich.so.12", "libprdma-mpich.so"}};

Function originals[call_count][2];
Function targets[call_count][2];

Dl_info object_of(Function function)
{
    Dl_info object{};
    dladdr(reinterpret_cast<void*>(function), &object);
    return object;
}

void* if_loaded(const char* library) { return dlopen(library, RTLD_LAZY | RTLD_NOLOAD); }

// RTLD_NEXT does not see an MPI that a plugin brought with it, as Python's modules do.
void* scope_of_mpi()
{
    const char* const mark = names[Init][MPI];
    if (dlsym(RTLD_NEXT, mark))
        return RTLD_NEXT;
    Dl_info own;
    link_map* object = nullptr;
    dladdr1(targets, &own, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    while ((object = object->l_next))
        if (void* const library = if_loaded(object->l_name); library && dlsym(library, mark))
            return library;
    return RTLD_NEXT;
}

Function redirect(const char* name, Function hook)
{
    int call = 0;
    while (std::strcmp(names[call][MPI] + std::strlen("MPI_"), name) != 0)
        call++;
    const Function* const original = originals[call];
    targets[call][PMPI] = hook;
    if (object_of(original[MPI]).dli_fbase == object_of(original[PMPI]).dli_fbase)
        targets[call][MPI] = hook;
    return original[PMPI];
}

void load(const Build& build)
{
    const char* const own = object_of(reinterpret_cast<Function>(load)).dli_fname;
    const char* const slash = std::strrchr(own, '/');
    std::array<char, PATH_MAX> path;
    std::snprintf(path.data(), path.size(), "%.*s%s", slash ? static_cast<int>(slash + 1 - own) : 0, own,
                  build.file);
    void* const library = dlopen(path.data(), RTLD_NOW);
    if (void* const attach = library ? dlsym(library, "prdma_attach") : nullptr)
        reinterpret_cast<decltype(&prdma_attach)>(attach)(redirect);
    else
        std::fprintf(stderr, "prdma: off, since %s\n", dlerror());
}

void find_mpi()
{
    void* const scope = scope_of_mpi();
    for (int call = 0; call < call_count; call++)
        for (const Prefix prefix : {MPI, PMPI})
            targets[call][prefix] = originals[call][prefix] =
                reinterpret_cast<Function>(dlsym(scope, names[call][prefix]));

    // The stubs with which serial builds stand in for MPI have no PMPI_ names.
    if (!originals[Init][PMPI])
        return;
    const char* const mpi = object_of(originals[Init][PMPI]).dli_fname;
    for (const Build& build : builds)
        if (if_loaded(build.mpi) == if_loaded(mpi))
            return load(build);
    std::fprintf(stderr, "prdma: off, since %s is neither Open MPI nor MPICH\n", mpi);
}

Function find_target(Call call, Prefix prefix)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_mpi);
    if (!targets[call][prefix]) {
        std::fprintf(stderr, "prdma: the program calls %s, which none of its libraries has\n",
                     names[call][prefix]);
        std::abort();
    }
    return targets[call][prefix];
}

template <Call call, Prefix prefix, class... Words>
[[gnu::cold, gnu::noinline]] int first_call(Words... words)
{
    return reinterpret_cast<int (*)(Words...)>(find_target(call, prefix))(words...);
}

template <Call call, Prefix prefix, class... Words> int pass_on(Words... words)
{
    const auto target = reinterpret_cast<int (*)(Words...)>(targets[call][prefix]);
    return (target ? target : first_call<call, prefix, Words...>)(words...);
}

} // namespace

#define WORDS_0(type)
#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_9(type) WORDS_7(type), type h, type i
#define WORDS_10(type) WORDS_9(type), type j
#define WORDS_12(type) WORDS_10(type), type k, type l

#define DEFINE(prefix, name, words)                                                                          \
    extern "C" [[gnu::visibility("default")]] int prefix##_##name(words(Word))                               \
    {                                                                                                        \
        return pass_on<name, prefix>(words());                                                               \
    }
#define CALL(name, arguments) DEFINE(MPI, name, WORDS_##arguments) DEFINE(PMPI, name, WORDS_##arguments)
#include "comm/prdma/preload/calls.def"

} // namespace prdma
