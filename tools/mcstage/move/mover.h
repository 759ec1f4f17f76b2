// Moves the files that are due to the global directory: in batches, several at once.
//
// A batch is written as drafts, synced, read back, renamed into place and synced again. Only then do
// its local files go. Until that moment the job may change them, and they are simply copied again.
#pragma once

#include "tools/mcstage/move/transfer.h"

#include <thread>

namespace nagi::stage {

class Mover {
public:
    explicit Mover(Tree& tree);
    Mover(const Mover&) = delete;
    ~Mover();

    // Gives each file that is due one more try, and waits for that. Returns what went wrong.
    std::vector<std::string> drain();

private:
    struct Batch {
        std::vector<Transfer> items;
        std::set<Node*> directories;
    };

    using Lock = std::unique_lock<std::mutex>;
    void work();
    std::vector<Node*> choose(Clock::duration& pause);
    void prepare(Batch& batch, Transfer& item);
    void write(Transfer& item);
    void copy(Batch& batch, Lock& pacing);
    void between_chunks(const Transfer& item, uint64_t bytes);
    void name_new_files(Batch& batch);
    bool is_current(const Transfer& item) const;
    // A failure takes the item out of its batch. It is reported, unless the job has changed the file.
    template <class Step> void attempt(Transfer& item, bool locked, Step step);

    Tree& tree_;
    size_t most_files_;
    unsigned batches_ = 0;
    int64_t last_batch_ = 0; // a turn
    bool retrying_ = true;
    bool ending_ = false;
    std::mutex pacing_; // with a bandwidth, one batch is written at a time. It comes before the tree's mutex
    std::atomic<Clock::time_point> next_chunk_{};
    std::vector<std::jthread> threads_;
};

} // namespace nagi::stage
