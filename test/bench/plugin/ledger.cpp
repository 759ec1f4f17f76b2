#include "test/bench/plugin/ledger.h"

#include <bit>
#include <cinttypes>
#include <err.h>
#include <fcntl.h>
#include <iterator>
#include <sys/mman.h>
#include <unistd.h>

namespace bench {
namespace {

uint64_t hash(Origin origin)
{
    uint64_t sum = 0;
    for (const uint64_t word : {uint64_t{origin.on_card}, uint64_t{origin.cpu}, origin.code, origin.entrance})
        sum = (std::rotl(sum, 29) ^ word) * 0x9e3779b97f4a7c15;
    return sum;
}

} // namespace

Ledger& Ledger::map(const char* path)
{
    const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof(Ledger)) != 0)
        err(1, "%s", path);
    void* const ledger = mmap(nullptr, sizeof(Ledger), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (ledger == MAP_FAILED)
        err(1, "%s", path);
    close(file);
    return *static_cast<Ledger*>(ledger);
}

Tally& Ledger::tally_of(Origin origin)
{
    const uint64_t key = hash(origin);
    const size_t first = key >> (64 - size_bits);
    for (size_t step = 0; step < std::size(entries_); step++) {
        Entry& entry = entries_[(first + step) % std::size(entries_)];
        uint64_t found = entry.key;
        if (found == key)
            return entry.tally;
        if (found == 0 && entry.key.compare_exchange_strong(found, key)) {
            entry.origin = origin;
            return entry.tally;
        }
    }
    errx(1, "more than %zu instructions have crossed the link", std::size(entries_));
}

void Ledger::settle(FILE* log)
{
    const char* separator = "";
    fputc('[', log);
    for (auto& [key, origin, tally] : entries_) {
        if (tally.reads == 0 && tally.writes == 0 && tally.doorbells == 0)
            continue;
        fprintf(log,
                R"(%s{"side":"%s","cpu":%u,"code":%)" PRIu64 R"(,"entrance":%)" PRIu64 R"(,"reads":%)" PRIu64
                R"(,"bytes_read":%)" PRIu64 R"(,"writes":%)" PRIu64 R"(,"bytes_written":%)" PRIu64
                R"(,"doorbells":%)" PRIu64 "}",
                separator, origin.on_card ? "card" : "host", origin.cpu, origin.code, origin.entrance,
                tally.reads.exchange(0), tally.bytes_read.exchange(0), tally.writes.exchange(0),
                tally.bytes_written.exchange(0), tally.doorbells.exchange(0));
        separator = ",";
    }
    fputs("]\n", log);
    fflush(log);
}

} // namespace bench
