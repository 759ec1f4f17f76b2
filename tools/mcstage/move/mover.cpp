#include "tools/mcstage/move/mover.h"

#include <algorithm>

#include <sys/resource.h>

namespace nagi::stage {
namespace {

using namespace std::chrono_literals;

// A job often renames a file, or sets its mode, just after closing it. And Linux reports a close late.
constexpr std::chrono::nanoseconds grace = 20ms;
constexpr std::chrono::nanoseconds gathering = 250ms;
constexpr Clock::duration retry_after = 2s;

struct Outdated : std::exception {};

// Raises the limit on open files, and gives a batch its share.
size_t files_per_batch()
{
    rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return std::clamp<size_t>(limit.rlim_max / copiers / 4, 1, 1000);
}

std::unique_ptr<Source> open_source(const std::string& path, std::mutex& trees_mutex)
{
    try {
        return std::make_unique<Source>(path);
    } catch (const std::system_error& error) {
        // The job may have made a file that it cannot read itself.
        const std::lock_guard lock(trees_mutex);
        const std::optional<Metadata> meta = metadata_of(path);
        if (errno_of(error) != EACCES || !meta || chmod(path.c_str(), meta->st_mode | S_IRUSR) != 0)
            throw;
        const AtExit restore([&] { chmod(path.c_str(), meta->st_mode); });
        auto source = std::make_unique<Source>(path);
        source->meta = *meta;
        return source;
    }
}

} // namespace

Mover::Mover(Tree& tree) : tree_(tree), most_files_(files_per_batch())
{
    for (unsigned copier = 0; copier < copiers; ++copier)
        threads_.emplace_back([this] { work(); });
}

Mover::~Mover()
{
    const Lock lock(tree_.mutex);
    ending_ = true;
    tree_.work.notify_all();
}

std::vector<std::string> Mover::drain()
{
    const Lock lock(tree_.mutex);
    tree_.failures.clear();
    retrying_ = false;
    while (batches_ > 0 || tree_.due.size() > tree_.failures.size())
        tree_.wait();
    retrying_ = true;

    std::vector<std::string> errors = tree_.errors;
    for (const auto& [turn, node] : tree_.due)
        errors.push_back(Tree::path_of(*node) + ": " + tree_.failures.at(node).message);
    if (tree_.staged == 0) {
        tree_.empty_trash();
        for (; !tree_.late_modes.empty(); tree_.late_modes.pop_back())
            chmod(tree_.late_modes.back().first.c_str(), tree_.late_modes.back().second);
    }
    return errors;
}

template <class Step> void Mover::attempt(Transfer& item, bool locked, Step step)
{
    try {
        if (item.live && locked && !is_current(item))
            item.live = false;
        if (item.live)
            step();
    } catch (const std::exception& error) {
        const Lock lock = locked ? Lock() : Lock(tree_.mutex);
        item.live = false;
        const int cause = errno_of(error);
        if (!is_current(item) || item.node->turn == 0)
            return;
        if (!item.path.empty() && tree_.was_renamed_elsewhere(*item.names.front().parent) &&
            item.path != tree_.global_path(item.names.front()))
            return;
        // The job has deleted those files, and may be counting on their space.
        if ((cause == ENOSPC || cause == EDQUOT) && tree_.empty_trash())
            return;
        tree_.failures[item.node] = {cause, error.what(), Clock::now()};
        tree_.progress.failed("cannot move '" + Tree::path_of(*item.node) + "' yet", error);
    }
}

void Mover::work()
{
    for (;;) {
        Lock pacing = tree_.bandwidth != 0 ? Lock(pacing_) : Lock();
        Lock lock(tree_.mutex);
        std::vector<Node*> nodes;
        for (Clock::duration pause{}; !ending_ && (nodes = choose(pause)).empty();)
            tree_.work.wait_for(tree_.mutex, pause);
        if (ending_)
            return;

        ++batches_;
        Batch batch;
        for (Node* node : nodes) {
            ++node->uses;
            node->copying = true;
            batch.items.push_back({node, node->version, {}, {}, {}, {}, {}, {}});
        }
        lock.unlock();
        copy(batch, pacing);
        for (Transfer& item : batch.items) {
            // Another node may have renamed the directory. Its descriptor stays open while it has drafts.
            if (item.draft && !item.live)
                unlinkat(item.directory_fd, fs::path(item.draft->path()).filename().c_str(), 0);
            item.draft.reset();
        }

        lock.lock();
        for (Node* directory : batch.directories)
            tree_.end_drafts(*directory);
        for (const Transfer& item : batch.items) {
            item.node->copying = false;
            --item.node->uses;
            tree_.drop_if_unused(*item.node);
        }
        tree_.close_idle_directories();
        if (--batches_ == 0 && tree_.staged == 0)
            tree_.journal.shorten();
        tree_.done.notify_all();
        lock.unlock();
    }
}

// The next batch, if it is time for one. Otherwise says how long to pause.
std::vector<Node*> Mover::choose(Clock::duration& pause)
{
    const int64_t now = tree_.next_turn();
    const int64_t oldest = tree_.due.empty() ? now : std::max<int64_t>(tree_.due.begin()->first, 0);
    try {
        tree_.empty_trash(oldest - 10 * grace.count());
    } catch (const std::exception& error) {
        tree_.progress.failed("cannot free deleted files yet", error);
    }

    const uint64_t bandwidth = tree_.bandwidth;
    const uint64_t most_bytes = std::min(
        {uint64_t{16} << 20, tree_.settings.capacity / 4, bandwidth != 0 ? bandwidth / 10 : UINT64_MAX});
    std::vector<Node*> nodes;
    uint64_t bytes = 0;
    bool full = false;
    for (auto at = tree_.due.begin(); at != tree_.due.end() && !full; ++at) {
        Node* const node = at->second;
        const auto failure = tree_.failures.find(node);
        if (node->copying || (failure != tree_.failures.end() &&
                              (!retrying_ || Clock::now() - failure->second.when < retry_after)))
            continue;
        // A large file goes alone, and so does an urgent one: no other waits for it, nor it for others.
        full = !nodes.empty() && (bytes + node->bytes > most_bytes || node->urgent != nodes.front()->urgent);
        if (!full) {
            nodes.push_back(node);
            bytes += node->bytes;
            full = nodes.size() == most_files_ || bytes >= most_bytes;
        }
    }
    pause = tree_.due.empty() && tree_.trash.empty() ? 1h : tree_.failures.empty() ? grace / 2 : 10 * grace;
    // Each batch costs two syncs, so a stream of small files is left to gather.
    if (!nodes.empty() && tree_.waiting == 0 &&
        (nodes.front()->turn > now - grace.count() || (!full && last_batch_ > now - gathering.count())))
        nodes.clear();
    last_batch_ = nodes.empty() ? last_batch_ : now;
    return nodes;
}

// The tree's mutex is taken for one file at a time, so that the job never waits for a whole batch.
void Mover::copy(Batch& batch, Lock& pacing)
{
    const auto each_locked = [&](const auto& step) {
        for (Transfer& item : batch.items) {
            const Lock lock(tree_.mutex);
            attempt(item, true, [&] { step(item); });
        }
    };
    const auto for_all = [&](const auto& step) {
        try {
            step();
        } catch (const std::exception&) {
            const std::exception_ptr error = std::current_exception();
            each_locked([&](Transfer&) { std::rethrow_exception(error); });
        }
    };

    std::vector<Draft*> drafts;
    for (Transfer& item : batch.items) {
        {
            const Lock lock(tree_.mutex);
            attempt(item, true, [&] { prepare(batch, item); });
        }
        attempt(item, false, [&] {
            write(item);
            drafts.push_back(item.draft.get());
        });
    }
    pacing = Lock();

    for_all([&] { Draft::sync(drafts); });
    std::vector<Stamp> copies;
    for (Transfer& item : batch.items)
        attempt(item, false, [&] {
            item.draft->check([&](uint64_t bytes) { between_chunks(item, bytes); });
            copies.emplace_back(metadata_of(item.draft->path()).value_or(Metadata{}));
        });
    {
        const Lock lock(tree_.mutex);
        tree_.journal.supersede(copies);
    }

    name_new_files(batch);
    std::set<std::string> directories;
    each_locked([&](Transfer& item) {
        publish(tree_, item);
        for (const Name& name : item.names)
            directories.insert(tree_.global_path(*name.parent));
    });
    for_all([&] { sync_directories({directories.begin(), directories.end()}); });
    each_locked([&](Transfer& item) { drop_local(tree_, item); });
}

bool Mover::is_current(const Transfer& item) const
{
    const Node& node = *item.node;
    return !ending_ && node.version == item.version && (!node.opened || node.opened->writes_under_way == 0);
}

void Mover::prepare(Batch& batch, Transfer& item)
{
    Node& node = *item.node;
    std::copy_if(node.names.begin(), node.names.end(), std::back_inserter(item.names),
                 [&](const Name& name) { return !tree_.is_excluded(name); });
    for (const Name& name : item.names)
        if (!batch.directories.contains(name.parent)) {
            tree_.make_global(*name.parent);
            tree_.begin_drafts(*name.parent);
            batch.directories.insert(name.parent);
        }
    const Node& directory = *item.names.front().parent;
    item.path = tree_.global_path(item.names.front());
    item.directory_fd = directory.global_fd.get();
    item.from = tree_.local_path(item.names.front());
    if (!node.urgent && !directory.renamed_elsewhere)
        item.packing = tree_.settings.global_packing();
}

void Mover::write(Transfer& item)
{
    const Settings& settings = tree_.settings;
    item.source = open_source(item.from, tree_.mutex);
    item.source->target = tree_.lasting_target(item.source->target);
    item.draft = std::make_unique<Draft>(
        *item.source, draft_path(parent_of(item.path), settings.run_id),
        [&](uint64_t bytes) { between_chunks(item, bytes); },
        suits_packing(item.source->meta, item.path) ? item.packing : Packing{},
        join(settings.global, store_name));
}

void Mover::between_chunks(const Transfer& item, uint64_t bytes)
{
    tree_.progress.copied(bytes);
    const uint64_t bandwidth = tree_.bandwidth;
    const bool paced = bandwidth != 0 && bytes != 0;
    if (paced) {
        const std::chrono::duration<double> cost(static_cast<double>(bytes) / static_cast<double>(bandwidth));
        // A little credit carries over, so that the time between files is not charged twice.
        next_chunk_ =
            std::max(next_chunk_.load(), Clock::now() - 50ms) + duration_cast<Clock::duration>(cost);
    } else if (item.source->meta.st_size <= 1 << 20) {
        return;
    }
    for (;;) {
        if (const Lock lock(tree_.mutex); !is_current(item))
            throw Outdated();
        if (tree_.bandwidth != bandwidth)
            next_chunk_ = Clock::now();
        if (!paced || Clock::now() >= next_chunk_.load())
            return;
        std::this_thread::sleep_until(std::min(next_chunk_.load(), Clock::now() + 20ms));
    }
}

// The usual case, a name that is free, needs no decision. So the job need not wait for the file server.
void Mover::name_new_files(Batch& batch)
{
    std::vector<Transfer*> chosen;
    Lock lock(tree_.mutex);
    for (Transfer& item : batch.items)
        if ((item.node->being_named = item.live && is_current(item) && !tree_.may_be_packed))
            chosen.push_back(&item);
    lock.unlock();
    for (Transfer* item : chosen)
        attempt(*item, false, [&] { item->named = item->draft->rename_to_new(item->path); });
    lock.lock();
    for (const Transfer* item : chosen)
        item->node->being_named = false;
    tree_.done.notify_all();
}

} // namespace nagi::stage
