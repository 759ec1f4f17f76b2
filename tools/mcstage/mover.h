// Moves the files that are due to the global directory: in batches, several at once.
//
// A batch is written as drafts, synced, read back, renamed into place and synced again. Only then do
// its local files go. Until that moment the job may change them, and they are simply copied again.
#pragma once

#include "tools/mcstage/tree.h"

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
    struct Item {
        Node* node;
        uint64_t version;
        std::vector<Name> names; // that are to arrive
        std::string from, path;  // the first of them, in the local and in the global directory
        std::unique_ptr<Source> source;
        std::unique_ptr<Draft> draft;
        Packing packing;
        int anchor = -1;
        bool live = true;
        bool named = false;
    };
    struct Batch {
        std::vector<Item> items;
        std::set<Node*> directories;
    };

    using Lock = std::unique_lock<std::mutex>;
    void work();
    std::vector<Node*> choose(Clock::duration& pause);
    void prepare(Batch& batch, Item& item);
    void write(Item& item);
    void copy(Batch& batch, Lock& turn);
    void between_chunks(const Item& item, uint64_t bytes);
    void name_new_files(Batch& batch);
    void publish(Item& item);
    void publish_as(Item& item, Draft& draft, Name& name);
    void keep_both(Item& item, Name& name, const GlobalEntry& theirs);
    void let_go(Item& item);
    bool is_current(const Item& item) const;
    // A failure takes the item out of its batch. It is reported, unless the job has changed the file.
    template <class Step> void attempt(Item& item, bool locked, Step step);

    Tree& tree_;
    size_t most_files_;
    unsigned batches_ = 0;
    int64_t last_batch_ = 0; // a turn
    bool retrying_ = true;
    bool ending_ = false;
    std::mutex turn_; // with a bandwidth, one batch is written at a time. It comes before the tree's mutex
    std::atomic<Clock::time_point> next_chunk_{};
    std::vector<std::jthread> threads_;
};

} // namespace nagi::stage
