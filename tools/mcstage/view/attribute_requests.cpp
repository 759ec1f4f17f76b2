// Requests about modes, times and extended attributes.
#include "tools/mcstage/view/requests.h"

#include <sys/statvfs.h>

namespace nagi::stage::requests {
namespace {

template <class Work> void answer_attributes(Request request, Inode inode, Work work)
{
    answer(
        request,
        [&] { return work(), std::pair(tree->attributes(node_of(inode)), seconds_valid(node_of(inode))); },
        [&](const auto& result) { fuse_reply_attr(request, &result.first, result.second); });
}

void on_setattr(Request request, Inode inode, Metadata* meta, int wanted, Info*)
{
    Change change;
    if (wanted & FUSE_SET_ATTR_MODE)
        change.mode = meta->st_mode;
    if (wanted & FUSE_SET_ATTR_UID)
        change.owner = meta->st_uid;
    if (wanted & FUSE_SET_ATTR_GID)
        change.group = meta->st_gid;
    if (wanted & FUSE_SET_ATTR_SIZE)
        change.size = meta->st_size;
    if (wanted & FUSE_SET_ATTR_ATIME)
        change.times[0] = wanted & FUSE_SET_ATTR_ATIME_NOW ? timespec{0, UTIME_NOW} : meta->st_atim;
    if (wanted & FUSE_SET_ATTR_MTIME)
        change.times[1] = wanted & FUSE_SET_ATTR_MTIME_NOW ? timespec{0, UTIME_NOW} : meta->st_mtim;
    answer_attributes(request, inode, [&] { change_node(*tree, node_of(inode), change); });
}

void on_getxattr(Request request, Inode inode, const char* name, size_t room)
{
    // Linux asks before each write, and would ignore the answer on this mount.
    if (name == std::string_view("security.capability") || S_ISLNK(node_of(inode).type)) {
        fuse_reply_err(request, ENODATA);
        return;
    }
    answer(
        request, [&] { return attribute(path_for_calls(*tree, node_of(inode)), name); },
        [&](const std::optional<std::string>& value) {
            if (value)
                answer_bytes(request, room, [&] { return *value; });
            else
                fuse_reply_err(request, ENODATA);
        });
}

void on_listxattr(Request request, Inode inode, size_t room)
{
    answer_bytes(request, room, [&] {
        std::string names;
        if (!S_ISLNK(node_of(inode).type))
            for (const std::string& name : attribute_names(path_for_calls(*tree, node_of(inode))))
                names += name + '\0';
        return names;
    });
}

void on_setxattr(Request request, Inode inode, const char* name, const char* value, size_t size, int flags)
{
    answer(
        request,
        [&] { return set_attribute(*tree, node_of(inode), name, std::string_view(value, size), flags), 0; },
        [&](int) {
            // An ACL changes the mode.
            forget_attributes(inode);
            fuse_reply_err(request, 0);
        });
}

} // namespace

void add_attribute_handlers(fuse_lowlevel_ops& on)
{
    on.getattr = [](Request request, Inode inode, Info*) { answer_attributes(request, inode, [] {}); };
    on.setattr = on_setattr;
    on.access = [](Request request, Inode inode, int mode) {
        answer(request,
               [&] { must(access(path_for_calls(*tree, node_of(inode)).c_str(), mode), "use", ""); });
    };
    on.getxattr = on_getxattr;
    on.listxattr = on_listxattr;
    on.setxattr = on_setxattr;
    on.removexattr = [](Request request, Inode inode, const char* name) {
        answer(request, [&] { set_attribute(*tree, node_of(inode), name, std::nullopt, 0); });
    };
    on.statfs = [](Request request, Inode) {
        struct statvfs space = {};
        if (statvfs(tree->settings.global.c_str(), &space) == 0)
            fuse_reply_statfs(request, &space);
        else
            fuse_reply_err(request, errno);
    };
}

} // namespace nagi::stage::requests
