// nagi-proxy: the Linux process that stands for one LWK process. Only mcexec and other proxies start it.
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/this/proxy/entry.h"
#include "arch/this/proxy/executable.h"
#include "mcexec/proxy/launch.h"
#include "mcexec/proxy/requests/requests.h"
#include "mcexec/proxy/shadow/signals.h"
#include "mcexec/proxy/view/topology.h"
#include "nagi_build_id.h"

extern "C" {
[[gnu::visibility("hidden")]] extern const Elf64_Dyn _DYNAMIC[];
[[gnu::visibility("hidden")]] extern char __ehdr_start[];
}

namespace nagi {
namespace {

constexpr int cannot_execute = 126;

const Launch* launch;

// No dynamic loader has run, and until this has, no constant may hold a pointer.
void relocate_self()
{
    uint64_t table = 0, size = 0;
    for (const Elf64_Dyn* entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++) {
        table = entry->d_tag == DT_RELA ? entry->d_un.d_ptr : table;
        size = entry->d_tag == DT_RELASZ ? entry->d_un.d_val : size;
    }
    const auto base = reinterpret_cast<uint64_t>(__ehdr_start);
    for (const Elf64_Rela& fix :
         std::span(reinterpret_cast<const Elf64_Rela*>(base + table), size / sizeof(Elf64_Rela))) {
        if (ELF64_R_TYPE(fix.r_info) == arch::relative_relocation)
            *reinterpret_cast<uint64_t*>(base + fix.r_offset) = base + fix.r_addend;
    }
    asm volatile("" ::: "memory");
}

Launch read_stack(char** stack)
{
    const std::span arguments(stack + 1, reinterpret_cast<size_t>(stack[0]));
    char** const first = arguments.data() + arguments.size() + 1;
    char** end = first;
    while (*end)
        end++;
    const auto* const auxiliary = reinterpret_cast<const Elf64_auxv_t*>(end + 1);
    size_t auxiliary_count = 0;
    while (auxiliary[auxiliary_count].a_type != AT_NULL)
        auxiliary_count++;

    const auto start = end == first ? std::nullopt : StartRecord::parse(end[-1]);
    if (!start || start->leading_word_count + 2 > static_cast<size_t>(end - first))
        give_up("nagi-proxy", "it is a part of mcexec, and must come from the same build", 0);
    char** const words = end - 1 - start->leading_word_count;
    return {*start,
            words[-1],
            {words, end - 1},
            arguments.subspan(words == end - 1 ? 0 : 1),
            {first, words - 1},
            {auxiliary, auxiliary_count}};
}

uint32_t bind_to_lwk(const StartRecord& start)
{
    const Descriptor ticket(start.ticket);
    nagi_bind_request request{};
    request.build_id = NAGI_BUILD_ID;
    request.program_fd = start.program;
    request.first_exchange = reinterpret_cast<uint64_t>(&Shadow::first().head());
    switch (const long result = linux_call(SYS_ioctl, ticket.get(), NAGI_BIND, &request)) {
    case 0:
        places = {request.gate, request.window_end};
        job_flags = request.flags;
        if (request.device == 0) {
            serve_set_policy(MPOL_PREFERRED, uint64_t{1} << request.node);
        } else {
            view::Topology::show_card(request.device);
            keep_own_policy();
        }
        return request.slot;
    case -EPROTO:
    case -ENOTTY:
        give_up(launch->name, "nagi-proxy and the loaded module come from different builds", 0);
    case -ETXTBSY:
        give_up(launch->name, "it is open for writing", 0);
    case -EAGAIN:
        give_up(launch->name, "the job has as many threads as it may", 0);
    case -ENOMEM:
        give_up(launch->name, "there is no memory for another process", 0);
    default:
        give_up(launch->name, "the LWK could not start it", result);
    }
}

[[noreturn]] void run_first_shadow()
{
    Shadow& shadow = Shadow::current();
    catch_core_signals();
    shadow.attach();
    program_closer = [](int descriptor) {
        Shadow::current().head().value = descriptor;
        Shadow::current().enter_driver(NAGI_GATE_CLOSE);
    };
    program_reopener = [](int descriptor) {
        Shadow::current().head().value = descriptor;
        return Shadow::current().enter_driver(NAGI_GATE_REOPEN);
    };
    load_program(shadow, *launch);
    serve_requests(shadow);
}

} // namespace

void give_up(const char* name, std::string_view what, long error)
{
    Text<512> line;
    line << "mcexec: " << name << ": " << what;
    if (error != 0)
        line << " (errno " << -error << ')';
    line << '\n';
    linux_call(SYS_write, STDERR_FILENO, line.c_str(), line.view().size());
    for (;;)
        linux_call(SYS_exit_group, cannot_execute);
}

extern "C" [[noreturn]] void start_proxy(char** stack)
{
    relocate_self();
    const Launch found = read_stack(stack);
    launch = &found;
    found.start.restore_layout_settings();
    for (unsigned descriptor = 0; descriptor < found.start.page_files_end; descriptor++)
        main_process.page_files.add(descriptor);

    const uint32_t slot = bind_to_lwk(found.start);
    linux_call(SYS_madvise, places.gate, NAGI_GATE_SIZE, MADV_DONTFORK);

    arch::run_on_stack(Shadow::create_first(slot).stack_top(), run_first_shadow);
}

} // namespace nagi
