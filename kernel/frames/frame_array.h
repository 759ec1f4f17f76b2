#pragma once

#include <array>
#include <span>

#include "kernel/frames/frames.h"

namespace nagi {

// An array that takes frames only for the parts in use. Items start as zeros, never move, and are not
// destroyed.
template <class T, size_t capacity> class FrameArray {
public:
    FrameArray() = default;
    FrameArray(const FrameArray&) = delete;
    ~FrameArray() { clear(); }

    Result<T*> make(size_t index)
    {
        if (index >= capacity)
            return Errno::NoMemory;
        T**& directory = directories_[index / per_directory];
        if (!directory)
            directory = TRY(frames::take_for_kernel()).release()->template data<T*>();
        T*& items = directory[index % per_directory / per_frame];
        if (!items)
            items = TRY(frames::take_for_kernel()).release()->template data<T>();
        return &items[index % per_frame];
    }

    // Null if no item near it has been made.
    T* find(size_t index) const
    {
        T* const* const directory = directories_[index / per_directory];
        T* const items = directory ? directory[index % per_directory / per_frame] : nullptr;
        return items ? &items[index % per_frame] : nullptr;
    }

    // Only what has been made.
    T& operator[](size_t index) const
    {
        return directories_[index / per_directory][index % per_directory / per_frame][index % per_frame];
    }

    void clear()
    {
        for (T**& directory : directories_) {
            for (const T* items : std::span(directory, directory ? frames_per_directory : 0))
                give(items);
            give(std::exchange(directory, nullptr));
        }
    }

private:
    static constexpr size_t per_frame = page_size / sizeof(T);
    static constexpr size_t frames_per_directory = page_size / sizeof(void*);
    static constexpr size_t per_directory = per_frame * frames_per_directory;

    static void give(const void* data)
    {
        if (data)
            frames::give(Frame::at(physical(data)));
    }

    std::array<T**, (capacity + per_directory - 1) / per_directory> directories_{};
};

} // namespace nagi
