// The tree's part in the moving: which files are due, waiting for them, and deleting behind them.
#include "tools/mcstage/tree/tree.h"

#include <algorithm>

#include <fmt/core.h>

namespace nagi::stage {

using namespace std::chrono_literals;

void Tree::changed(Node& node)
{
    ++node.version;
    node.real_changed = 0;
    if (!node.is_local() || node.is_directory())
        return;
    const bool is_output = std::any_of(node.names.begin(), node.names.end(),
                                       [&](const Name& name) { return !is_excluded(name); });
    if (node.place == Place::LocalOnly && !journal.entries().empty())
        for (const Name& name : node.names)
            journal.forget(path_of(name));
    set_place(node, is_output ? Place::Staged : Place::LocalOnly);
}

void Tree::set_place(Node& node, Place place)
{
    staged += (place == Place::Staged) - (node.place == Place::Staged);
    node.place = place;
    node.urgent = node.urgent && place == Place::Staged;
    update_turn(node);
}

void Tree::update_turn(Node& node)
{
    const bool is_due =
        node.place == Place::Staged && (node.urgent || !node.opened || node.opened->writers == 0);
    if (node.turn != 0 && (!is_due || (node.urgent && node.turn > 0))) {
        due.erase(std::exchange(node.turn, 0));
        failures.erase(&node);
    }
    if (is_due && node.turn == 0) {
        if (due.empty())
            work.notify_all();
        node.turn = next_turn() + (node.urgent ? INT64_MIN : 0);
        due.emplace(node.turn, &node);
    }
}

void Tree::set_bytes(Node& node, uint64_t bytes) { used += bytes - std::exchange(node.bytes, bytes); }

int64_t Tree::next_turn()
{
    return last_turn_ =
               std::max(last_turn_ + 1, std::chrono::nanoseconds(Clock::now().time_since_epoch()).count());
}

void Tree::wait()
{
    ++waiting;
    work.notify_all();
    done.wait_for(mutex, 100ms);
    --waiting;
    if (caller_is_dying())
        refuse(EINTR);
}

void Tree::move_now(const std::vector<Node*>& nodes)
{
    for (Node* node : nodes) {
        ++node->uses;
        failures.erase(node);
    }
    int error = 0;
    for (bool left = true; left && error == 0;) {
        left = false;
        for (Node* node : nodes) {
            node->urgent = node->place == Place::Staged;
            left = left || node->urgent;
            update_turn(*node);
            if (const auto failure = failures.find(node); failure != failures.end())
                error = failure->second.error;
        }
        try {
            if (left && error == 0)
                wait();
        } catch (const std::system_error& interruption) {
            error = errno_of(interruption);
        }
    }
    for (Node* node : nodes) {
        node->urgent = false;
        update_turn(*node);
        --node->uses;
        drop_if_unused(*node);
    }
    done.notify_all();
    if (error != 0)
        refuse(error);
}

void Tree::move_all_below(Node& directory)
{
    ++staging_stops;
    const AtExit restart([&] { --staging_stops; });
    for (;;) {
        std::vector<Node*> nodes;
        unsigned drafts = directory.drafts;
        for_each_below(directory, [&](Node& node) {
            drafts += node.drafts;
            if (node.place == Place::Staged)
                nodes.push_back(&node);
        });
        if (!nodes.empty())
            move_now(nodes);
        else if (drafts > 0)
            wait();
        else
            return;
    }
}

void Tree::make_plain(Node& node)
{
    if (node.place == Place::Staged)
        move_now({&node});
    if (node.place != Place::Packed)
        return;
    const Metadata shown = attributes(node);
    Source source(real_path(node), true);
    const std::string path = global_path(node);
    Node& directory = *node.names.back().parent;
    begin_drafts(directory);
    const AtExit bracket([&] { end_drafts(directory); });
    Draft draft(source, draft_path(parent_of(path), settings.run_id), [](uint64_t) {});
    Draft::sync({&draft});
    draft.check([](uint64_t) {});
    // Another node has unpacked it first. On this error Linux looks the name up again.
    if (!draft.rename_to_new(path))
        refuse(ESTALE);
    sync_directory(parent_of(path));
    unlink(source.path.c_str());

    const auto file = std::make_shared<Fd>(draft.take_file());
    node.place = Place::Global;
    set_identity(node, metadata_of(*file));
    show_times(node, shown, metadata_of(*file));
    if (node.opened) {
        node.opened->reader = file;
        node.opened->copy.reset();
    }
}

void Tree::remove_global(const GlobalEntry& entry)
{
    const Metadata& meta = entry.meta;
    journal.drop(Stamp(meta));
    // A crash can leave both forms of a file.
    if (may_be_packed && entry.place == Place::Global)
        unlink((entry.path + packed_suffix).c_str());
    if (staged > 0 && S_ISREG(meta.st_mode) && meta.st_nlink == 1 && meta.st_size > 0) {
        if (trash.empty()) {
            begin_drafts(root);
            mkdir(trash_path().c_str(), S_IRWXU);
            end_drafts(root);
        }
        const int64_t turn = next_turn();
        std::string hidden =
            fmt::format("{}/{}-{}", trash_path(), turn, entry.path.substr(entry.path.rfind('/') + 1, 200));
        const bool is_hidden = rename(entry.path.c_str(), hidden.c_str()) == 0;
        trash.emplace_back(turn, std::move(hidden));
        work.notify_one();
        if (is_hidden)
            return;
    }
    must(unlink(entry.path.c_str()), "remove", entry.path);
}

void Tree::remove_superseded(const Name& name)
{
    if (const std::optional<GlobalEntry> entry = global_entry(name);
        entry && journal.is_superseded(entry->meta))
        remove_global(*entry);
}

bool Tree::empty_trash(int64_t before)
{
    if (trash.empty() || trash.front().first >= before)
        return false;
    for (; !trash.empty() && trash.front().first < before; trash.pop_front())
        unlink(trash.front().second.c_str());
    if (trash.empty()) {
        begin_drafts(root);
        rmdir(trash_path().c_str());
        end_drafts(root);
    }
    return true;
}

} // namespace nagi::stage
