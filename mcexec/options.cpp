#include "mcexec/options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "common/options.h"
#include "common/size.h"

// See parser.ld.
extern "C" void (*const parser_constructors[])(), (*const parser_constructors_end[])();

namespace nagi {
namespace {

constexpr std::array unsupported_flags{"--mpol-no-heap",        "--mpol-no-stack", "--mpol-no-bss",
                                       "--mpol-shm-premap",     "--enable-tofu",   "--profile",
                                       "--enable-straight-map", "--debug-mcexec",  "--disable-vdso"};
constexpr std::array unsupported_options{"-M,--mpol-threshold", "-S,--straight-map-threshold", "-f,--flags"};

uint64_t parse_limit(std::string_view text) { return text == "unlimited" ? RLIM_INFINITY : parse_size(text); }

uint64_t parse_far_size(std::string_view text)
{
    const uint64_t size = text == "unlimited" ? NAGI_MAX_FAR_BYTES : parse_size(text);
    if (size < large_page_size || size > NAGI_MAX_FAR_BYTES)
        throw std::invalid_argument(
            fmt::format("'{}' is not between 2M and {}T", text, NAGI_MAX_FAR_BYTES >> 40));
    return size;
}

// "A,B", where either may be left out.
std::array<std::optional<uint64_t>, 2> parse_limits(std::string_view text)
{
    const size_t comma = std::min(text.find(','), text.size());
    const auto limit = [](std::string_view part) {
        return part.empty() ? std::nullopt : std::optional(parse_limit(part));
    };
    return {limit(text.substr(0, comma)), limit(text.substr(std::min(comma + 1, text.size())))};
}

void read_stack_variable(Options& options)
try {
    if (const char* const limits = std::getenv("MCKERNEL_RLIMIT_STACK")) {
        const auto [soft, hard] = parse_limits(limits);
        options.stack_limit = soft;
        options.hard_stack_limit = hard;
    }
} catch (const std::invalid_argument& error) {
    throw Failure(fmt::format("MCKERNEL_RLIMIT_STACK: {}", error.what()));
}

void refuse_mckernels_own(CLI::App& app)
{
    const auto refuse = [](CLI::Option* option, std::string_view names) {
        option->group("")->each([names](const std::string&) {
            throw Failure(fmt::format("McKernel's option {} is not supported", names));
        });
    };
    for (const char* name : unsupported_flags)
        refuse(app.add_flag(name), name);
    for (const char* name : unsupported_options)
        refuse(app.add_option(name), name);
}

void declare(CLI::App& app, Options& options)
{
    app.set_help_flag("--help", "Print this help");
    app.set_version_flag("--version", "mcexec (Nagi) " NAGI_VERSION, "Print the version");
    app.add_option("-n", options.ranks, "Split the cores among this many ranks on the node")
        ->type_name("RANKS")
        ->check(CLI::Range(1U, 1U << 20).description(""));
    app.add_option("-c", options.first_core, "Leave out this many of the LWK's first cores")
        ->type_name("CORES");
    app.add_option("-m", options.memory_nodes, "Take memory only from these nodes: 0-1,3 or all")
        ->type_name("NODES");
    add_parsed(app, "-h,--extend-heap-by", "SIZE", "Grow the heap in steps of this size",
               [&](const std::string& text) { options.heap_step = parse_limit(text); });
    add_parsed(app, "-s,--stack-premap", "[SIZE][,LIMIT]",
               "Stack to back at the start, and the stack's limit", [&](const std::string& text) {
                   const auto [premap, limit] = parse_limits(text);
                   options.stack_premap =
                       std::min<uint64_t>(premap.value_or(options.stack_premap), uint64_t{1} << 40);
                   options.stack_limit = limit ? limit : options.stack_limit;
               });
    CLI::Option* const far =
        add_parsed(app, "--far-memory", "SIZE", "Page to at most this much of Linux's memory",
                   [&](const std::string& text) { options.far_bytes = parse_far_size(text); });
    app.add_flag("--one-page-table", options.one_page_table,
                 "With --far-memory: let the cores share a page table")
        ->needs(far);
    app.add_option("--pvas", options.pvas_copies,
                   "Start this many copies of the program in one address space")
        ->type_name("N")
        ->check(CLI::Range(1U, unsigned{NAGI_MAX_COPIES}).description(""));
    app.add_flag("--parallel-io", options.parallel_io,
                 "Copy each part of a large read or write on the node that holds it");
    app.add_flag("--utility-threads{mpi}", options.utility_threads,
                 "Run MPI's helper threads on Linux, or with =LIST those of these names or libraries");
    app.add_option("-u,--uti-thread-rank", options.utility_rank,
                   "Run the Nth thread that a process starts on Linux")
        ->type_name("N");
    app.add_flag("--uti-use-last-cpu", options.last_core_serves,
                 "Serve utility threads' calls for the LWK on the job's last core");
    app.add_flag("--trace", options.trace, "List each system call and its result on standard error");
    app.add_flag("--prdma", options.prdma, "Run MPI's persistent sends and receives as patterns of LLC");
    app.add_flag("--stats", options.record.stats, "Print what the job used, when it ends");
    app.add_option("--record", options.record.file,
                   "Append what the job used to this file, as a line of JSON")
        ->type_name("FILE");
    app.add_flag("--disable-sched-yield", options.no_yield, "Make sched_yield do nothing");
    app.add_flag("--no-bind-ikc-map", options.leave_proxy_unbound,
                 "Do not keep the proxy on the cores' node");
    app.add_option("-t", "Accepted and not needed: each thread has its own proxy thread")
        ->type_name("N")
        ->check(CLI::Range(1U, 1U << 20).description(""));
    app.add_flag("--enable-vdso")->group("");
    app.add_flag("--enable-uti")->group("");
    refuse_mckernels_own(app);
}

// Returns how many words are left.
size_t parse_flags(std::span<char* const> words, Options& options)
{
    for (const auto construct : std::span(parser_constructors, parser_constructors_end))
        construct();
    CLI::App app("Runs a Linux program on the lightweight kernel.\n\nmcexec [OPTIONS] [INSTANCE] PROGRAM "
                 "[ARGUMENT...]",
                 "mcexec");
    app.prefix_command();
    declare(app, options);

    // The program's own words must not be taken for ours, so find where they start.
    size_t end = 1;
    for (; end < words.size() && words[end][0] == '-' && words[end] != std::string_view("--"); end++) {
        const CLI::Option* const option = app.get_option_no_throw(words[end]);
        end += option && option->get_items_expected_min() > 0 && end + 1 < words.size();
    }
    try {
        app.parse(static_cast<int>(end), words.data());
    } catch (const CLI::Success& request) {
        std::exit(app.exit(request));
    } catch (const CLI::ParseError& error) {
        throw Failure(fmt::format("{}; see mcexec --help", error.what()));
    }
    if (const auto unknown = app.remaining(); !unknown.empty())
        throw Failure(fmt::format("unknown option {}; see mcexec --help", unknown.front()));
    return words.size() - end - (end < words.size() && words[end] == std::string_view("--"));
}

} // namespace

Options parse_options(std::span<char* const> words)
{
    Options options;
    read_stack_variable(options);
    // Setting the parser up takes longer than all the rest of mcexec.
    options.command =
        words.last(words.size() > 1 && words[1][0] == '-' ? parse_flags(words, options) : words.size() - 1);

    const std::string_view first = options.command.size() > 1 ? options.command[0] : "";
    if (unsigned index = 0;
        !first.empty() && std::from_chars(first.begin(), first.end(), index).ptr == first.end()) {
        options.instance = index;
        options.command = options.command.subspan(1);
    }
    if (options.command.empty())
        throw Failure("no program was named; see mcexec --help");
    return options;
}

} // namespace nagi
