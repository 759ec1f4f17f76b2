// Requests about names and directories.
#include "tools/mcstage/view/requests.h"

namespace nagi::stage::requests {
namespace {

using Listing = std::vector<DirEntry>;

template <class Work> void answer_entry(Request request, Work work)
{
    answer(
        request, [&] { return entry_for(work()); },
        [&](const fuse_entry_param& entry) { fuse_reply_entry(request, &entry); });
}

void make(Request request, Inode parent, const char* text, mode_t mode, const char* target = "")
{
    answer_entry(request, [&] {
        return &make_node(*tree, name_of(parent, text), {mode, fuse_req_ctx(request)->umask}, target);
    });
}

void on_forget(Request request, Inode inode, uint64_t count)
{
    {
        const std::lock_guard lock(tree->mutex);
        node_of(inode).uses -= inode == FUSE_ROOT_ID ? 0 : count;
        tree->drop_if_unused(node_of(inode));
    }
    fuse_reply_none(request);
}

void on_opendir(Request request, Inode inode, Info* info)
{
    const auto work = [&] {
        must(access(tree->real_path(node_of(inode)).c_str(), R_OK), "list", "");
        return info->fh = reinterpret_cast<uint64_t>(new Listing);
    };
    answer(request, work, [&](uint64_t) { fuse_reply_open(request, info); });
}

void on_readdir(Request request, Inode inode, size_t room, off_t offset, Info* info)
{
    Listing& listing = *reinterpret_cast<Listing*>(info->fh);
    answer_bytes(request, room, [&] {
        if (offset == 0 || listing.empty())
            listing = list_directory(*tree, node_of(inode));
        std::string bytes(room, '\0');
        size_t used = 0;
        for (off_t next = offset; next < std::ssize(listing); ++next) {
            Metadata meta = {};
            meta.st_ino = listing[next].inode;
            meta.st_mode = listing[next].type;
            const size_t size = fuse_add_direntry(request, &bytes[used], room - used,
                                                  listing[next].name.c_str(), &meta, next + 1);
            if (size > room - used)
                break;
            used += size;
        }
        return bytes.substr(0, used);
    });
}

} // namespace

void add_name_handlers(fuse_lowlevel_ops& on)
{
    on.lookup = [](Request request, Inode parent, const char* text) {
        answer_entry(request, [&] { return look_up(*tree, name_of(parent, text)); });
    };
    on.forget = on_forget;
    on.mkdir = [](Request request, Inode parent, const char* text, mode_t mode) {
        make(request, parent, text, mode | S_IFDIR);
    };
    on.mknod = [](Request request, Inode parent, const char* text, mode_t mode, dev_t) {
        if (S_ISCHR(mode) || S_ISBLK(mode))
            fuse_reply_err(request, EPERM);
        else
            make(request, parent, text, mode);
    };
    on.symlink = [](Request request, const char* target, Inode parent, const char* text) {
        make(request, parent, text, S_IFLNK, target);
    };
    on.readlink = [](Request request, Inode inode) {
        answer(
            request, [&] { return link_target(*tree, node_of(inode)); },
            [&](const std::string& target) { fuse_reply_readlink(request, target.c_str()); });
    };
    on.unlink = [](Request request, Inode parent, const char* text) {
        answer(request, [&] { remove_file(*tree, name_of(parent, text)); });
    };
    on.rmdir = [](Request request, Inode parent, const char* text) {
        answer(request, [&] { remove_directory(*tree, name_of(parent, text)); });
    };
    on.rename = [](Request request, Inode parent, const char* text, Inode new_parent, const char* new_text,
                   unsigned flags) {
        answer(request,
               [&] { rename_node(*tree, name_of(parent, text), name_of(new_parent, new_text), flags); });
    };
    on.link = [](Request request, Inode inode, Inode parent, const char* text) {
        answer_entry(request, [&] {
            return link_node(*tree, node_of(inode), name_of(parent, text)), &node_of(inode);
        });
    };
    on.opendir = on_opendir;
    on.readdir = on_readdir;
    on.releasedir = [](Request request, Inode, Info* info) {
        answer(request, [&] { delete reinterpret_cast<Listing*>(info->fh); });
    };
}

} // namespace nagi::stage::requests
