#include "mcexec/program/program.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/this/proxy/executable.h"

namespace nagi {
namespace {

// The type is checked first, since opening a pipe or a device has effects.
long check_executable(int file, struct stat& status)
{
    if (const long result = linux_call(SYS_newfstatat, file, "", &status, AT_EMPTY_PATH); result < 0)
        return result;
    if (!S_ISREG(status.st_mode))
        return S_ISLNK(status.st_mode) ? -ELOOP : -EACCES;
    return linux_call(SYS_faccessat2, file, "", X_OK, AT_EMPTY_PATH | AT_EACCESS);
}

ProgramFile open_for_reading(int directory, const char* path)
{
    if (*path != '\0')
        return ProgramFile(linux_call(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if ((linux_call(SYS_fcntl, directory, F_GETFL) & (O_PATH | O_ACCMODE)) == O_RDONLY)
        return ProgramFile(linux_call(SYS_fcntl, directory, F_DUPFD_CLOEXEC, 0));
    Text<32> link;
    return open_for_reading(AT_FDCWD, (link << "/proc/self/fd/" << directory).c_str());
}

// One walk serves all questions, for each step may have to ask a file server. The file is for reading.
long open_executable(int directory, const char* path, int flags, struct stat& status, ProgramFile& file)
{
    if (*path == '\0' && (flags & AT_EMPTY_PATH)) {
        const long allowed = check_executable(directory, status);
        if (allowed == 0)
            file = open_for_reading(directory, path);
        return allowed;
    }
    const Descriptor place(linux_call(SYS_openat, directory, path,
                                      O_PATH | O_CLOEXEC | (flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0)));
    const long allowed = place ? check_executable(place.get(), status) : place.get();
    if (allowed == 0)
        file =
            program_reopener ? ProgramFile(program_reopener(place.get())) : open_for_reading(directory, path);
    return allowed;
}

bool changes_identity(const struct stat& status)
{
    constexpr mode_t sets_group = S_ISGID | S_IXGRP;
    return ((status.st_mode & S_ISUID) && status.st_uid != linux_call(SYS_geteuid)) ||
           ((status.st_mode & sets_group) == sets_group && status.st_gid != linux_call(SYS_getegid));
}

long check_properties(const ElfFile& elf, int file)
{
    return !arch::properties_give_rights || elf.read_code_rights(file, 0) ? 0 : -ENOEXEC;
}

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

// Leaves the dynamic loader's path in `path`.
ProgramFile open_loader(int program, const Elf64_Phdr& request, std::span<char> path)
{
    const long size = request.p_filesz;
    path[0] = '\0';
    if (size < 2 || size > std::ssize(path))
        return ProgramFile(-ENOEXEC);
    const long got = linux_call(SYS_pread64, program, path.data(), size, request.p_offset);
    if (got != size || path[size - 1] != '\0') {
        path[0] = '\0';
        return ProgramFile(got != size ? -EIO : -ENOEXEC);
    }
    struct stat status;
    ProgramFile loader;
    const long allowed = open_executable(AT_FDCWD, path.data(), 0, status, loader);
    return allowed < 0 ? ProgramFile(allowed) : std::move(loader);
}

} // namespace

long Program::open(int directory, const char* path, int flags)
{
    if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return -EINVAL;
    const bool is_by_descriptor = directory != AT_FDCWD && *path != '/';
    if (is_by_descriptor)
        name_ << "/dev/fd/" << directory << (*path != '\0' ? "/" : "");
    path_offset_ = name_.view().size();
    name_ << path;
    directory_ = directory;
    flags_ = flags;

    long result = open_file(directory, path, flags);
    for (size_t depth = 0; result == 0 && kind_ == Kind::ForLwk; depth++) {
        Line& line = lines_[depth];
        line = {};
        if (const long size = linux_call(SYS_pread64, file_.get(), line.data(), line_size, 0); size < 0)
            return size;
        if (line[0] != '#' || line[1] != '!')
            return check_elf();
        if (depth == most_scripts)
            return -ELOOP;
        if (depth == 0) {
            if (is_by_descriptor && (linux_call(SYS_fcntl, directory, F_GETFD) & FD_CLOEXEC))
                return -ENOENT; // The interpreter could not open it.
            words_[--first_word_] = name();
        }
        result = follow_script(line);
    }
    return result;
}

long Program::try_on_linux(Word arguments) const
{
    return linux_call(SYS_execveat, directory_, name() + path_offset_, arguments, nullptr, flags_);
}

long Program::open_file(int directory, const char* path, int flags)
{
    struct stat status;
    if (const long allowed = open_executable(directory, path, flags, status, file_); allowed < 0)
        return allowed;
    is_privileged_ = changes_identity(status);
    if (file_.get() == -EACCES)
        kind_ = is_privileged_ ? Kind::Privileged : Kind::Unreadable;
    return file_ || kind_ != Kind::ForLwk ? 0 : file_.get();
}

// The line names an interpreter, and all that follows is one argument.
long Program::follow_script(Line& line)
{
    char* const limit = line.data() + line_size - 1;
    char* end =
        std::find_if(line.data(), limit, [](char letter) { return letter == '\n' || letter == '\0'; });
    char* const interpreter = std::find_if_not(line.data() + 2, end, is_blank);
    char* const gap = std::find_if(interpreter, end, is_blank);
    if (interpreter == end || (gap == limit && *limit != '\n' && *limit != '\0' && !is_blank(*limit))) {
        kind_ = Kind::Foreign;
        return 0;
    }
    // Linux keeps the blanks before a zero or the file's end, even if that makes an empty argument.
    if (*end == '\n' || end == limit) {
        while (is_blank(end[-1]))
            end--;
    }
    if (gap < end)
        words_[--first_word_] = std::find_if_not(gap, end, is_blank);
    *gap = *end = '\0';
    words_[--first_word_] = failed_part_ = interpreter;
    return open_file(AT_FDCWD, interpreter, 0);
}

long Program::check_elf()
{
    ElfFile elf;
    const long result = elf.read(file_.get());
    if (result == -ENOEXEC)
        kind_ = Kind::Foreign;
    else if (is_privileged_ || linux_call(SYS_fgetxattr, file_.get(), "security.capability", nullptr, 0) > 0)
        kind_ = Kind::Privileged;
    const Elf64_Phdr* const request = elf.find(PT_INTERP);
    if (kind_ != Kind::ForLwk || result < 0)
        return kind_ != Kind::ForLwk ? 0 : result;
    if (!request)
        return check_properties(elf, file_.get());

    loader_ = open_loader(file_.get(), *request, loader_path_);
    failed_part_ = loader_path_.data();
    if (!loader_)
        return loader_.get();
    return elf.read(loader_.get()) < 0 ? -ELIBBAD : check_properties(elf, loader_.get());
}

} // namespace nagi
