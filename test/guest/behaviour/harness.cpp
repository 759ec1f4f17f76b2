#include "test/guest/behaviour/support.h"

#include "ihk/abi/counters.h"

#include <cstdarg>
#include <ftw.h>
#include <sys/auxv.h>

const char* own_path;

namespace {

constexpr int failure_status = 99;
constexpr int default_rounds = 5;

constexpr const char* usage = R"(usage: %s [CASE...]      run these cases, or all, and print TAP
       --list            name the cases
       --direct CASE     run one case in this process and directory, with no time limit
       --role NAME ...   act as a helper of the cases

NAGI_ROUNDS   how often to repeat each race (5)
NAGI_LIMIT    seconds for each case (60, and one more for each round)
NAGI_SEED     the seed of random choices (1)
NAGI_UTILITY  with 1, each case begins as a utility thread (0)
)";

// Shared with every process of the case, so that a failure counts even if nobody waits for its process.
struct Verdict {
    bool failed;
    char skipped[200];
};

Entry* first_entry;
Entry** last_link = &first_entry;
Verdict unshared_verdict;
Verdict* verdict = &unshared_verdict;
bool is_direct;
volatile pid_t running_case; // In the runner.
pid_t case_group;            // In the processes of a case.

const char* error_name(int error) { return error ? strerrorname_np(error) : "0"; }

const char* describe_end(int status)
{
    if (WIFSIGNALED(status))
        return text("death by signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    return text("exit status %d", WEXITSTATUS(status));
}

Entry& find(Entry::Kind kind, const char* name)
{
    for (Entry* entry = first_entry; entry; entry = entry->next)
        if (entry->kind == kind && !strcmp(entry->name, name))
            return *entry;
    fprintf(stderr, "%s has no '%s': see --list\n", own_path, name);
    exit(2);
}

// Returns false if the time ran out.
bool await_case(pid_t child, int& status)
{
    alarm(setting("NAGI_LIMIT", 60 + rounds()));
    const bool ended = waitpid(child, &status, 0) == child;
    alarm(0);
    kill(-child, SIGKILL);
    if (!ended)
        waitpid(child, &status, 0);
    return ended;
}

void remove_tree(const char* path)
{
    if (rmdir(path) == 0)
        return;
    nftw(
        path, [](const char* file, const struct stat*, int, FTW*) { return remove(file); }, 8,
        FTW_DEPTH | FTW_PHYS);
}

bool run(const Entry& entry, int number)
{
    char* directory = text("%s/nagi-case.XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    CHECK(mkdtemp(directory));
    *verdict = {};
    const long began = now();
    running_case = spawn([&] {
        OK(setpgid(0, 0));
        case_group = getpid();
        OK(chdir(directory));
        for (int signal : {SIGALRM, SIGINT, SIGTERM, SIGQUIT, SIGPIPE, SIGTSTP})
            ::signal(signal, SIG_DFL);
        if (setting("NAGI_UTILITY", 0))
            OK(syscall(NAGI_SYS_MOVE_TO_LINUX, nullptr));
        entry.body(nullptr);
    });
    int status = 0;
    if (!await_case(running_case, status))
        dprintf(1, "# %s: out of time\n", entry.name);
    else if (status && !verdict->failed)
        dprintf(1, "# %s: %s\n", entry.name, describe_end(status));
    running_case = 0;
    if (const long took = now() - began; took > second / 2)
        dprintf(1, "# %s took %ld ms\n", entry.name, took / millisecond);
    remove_tree(directory);

    const bool passed = !status && !verdict->failed;
    dprintf(1, "%s %d - %s%s%s\n", passed ? "ok" : "not ok", number, entry.name,
            *verdict->skipped ? " # SKIP " : "", verdict->skipped);
    return passed;
}

// A case has a process group of its own, which Ctrl-C does not reach.
void end_with_case(int signal)
{
    if (running_case)
        kill(-running_case, SIGKILL);
    raise(signal);
}

int run_cases(char** names)
{
    verdict = shared<Verdict>();
    handle(SIGALRM, [](int) {});
    handle(SIGINT, end_with_case, SA_RESETHAND);
    handle(SIGTERM, end_with_case, SA_RESETHAND);
    int count = 0;
    int passed = 0;
    for (char** name = names; *name; name++)
        passed += run(find(Entry::Case, *name), ++count);
    for (Entry* entry = first_entry; entry && !*names; entry = entry->next)
        if (entry->kind == Entry::Case)
            passed += run(*entry, ++count);
    dprintf(1, "1..%d\n", count);
    return passed != count;
}

} // namespace

Entry::Entry(Kind kind, const char* name, void (*body)(char**)) : kind(kind), name(name), body(body)
{
    *last_link = this;
    last_link = &next;
}

int rounds() { return setting("NAGI_ROUNDS", default_rounds); }

void fail(Place place, const char* format, ...)
{
    const int error = errno;
    char detail[2000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    char report[3000];
    snprintf(report, sizeof report, "%s:%d: %s: %s (errno %s)", place.file, place.line, place.text, detail,
             error_name(error));
    char* rest = report;
    while (const char* line = strsep(&rest, "\n"))
        dprintf(1, "# %s\n", line);
    verdict->failed = true;
    if (case_group) // The others may be waiting for us.
        kill(-case_group, SIGKILL);
    _exit(failure_status);
}

void skip(const char* why)
{
    snprintf(verdict->skipped, sizeof verdict->skipped, "%s", why);
    if (is_direct)
        dprintf(1, "ok 1 # SKIP %s\n", why);
    _exit(0);
}

void check_that(Place place, bool holds)
{
    if (!holds)
        fail(place, "is false");
}

void check_equal(Place place, long got, long wanted)
{
    if (got != wanted)
        fail(place, "got %ld (%#lx), wanted %ld (%#lx)", got, got, wanted, wanted);
}

void check_range(Place place, long got, long low, long high)
{
    if (got < low || got > high)
        fail(place, "got %ld (%#lx), wanted %ld to %ld", got, got, low, high);
}

void check_text(Place place, const char* got, const char* wanted)
{
    if (!got || strcmp(got, wanted))
        fail(place, "got '%.900s', wanted '%.900s'", got ? got : "(null)", wanted);
}

void check_part(Place place, const char* text, const char* part)
{
    if (!strstr(text, part))
        fail(place, "'%s' is not in '%.1800s'", part, text);
}

void check_error(Place place, long result, int wanted)
{
    if (result != -1 || errno != wanted)
        fail(place, "returned %ld, wanted -1 with %s", result, error_name(wanted));
}

void check_end(Place place, pid_t child, int wanted_status)
{
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) != child)
        fail(place, "cannot wait for process %d", child);
    if ((status & ~WCOREFLAG) != wanted_status)
        fail(place, "got %s, wanted %s", describe_end(status), describe_end(wanted_status));
}

int main(int count, char** words)
{
    own_path = realpath(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), nullptr);
    srandom(setting("NAGI_SEED", 1));
    const char* mode = count > 1 ? words[1] : "";
    if (count > 2 && !strcmp(mode, "--role")) {
        find(Entry::Role, words[2]).body(words + 3);
    } else if (count == 3 && !strcmp(mode, "--direct")) {
        is_direct = true;
        dprintf(1, "1..1\n");
        find(Entry::Case, words[2]).body(nullptr);
        dprintf(1, "ok 1 - %s\n", words[2]);
    } else if (!strcmp(mode, "--list")) {
        for (Entry* entry = first_entry; entry; entry = entry->next)
            if (entry->kind == Entry::Case)
                puts(entry->name);
    } else if (*mode == '-') {
        printf(usage, words[0]);
        return strcmp(mode, "--help") ? 2 : 0;
    } else {
        return run_cases(words + 1);
    }
}
