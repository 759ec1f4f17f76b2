// What all of the provider's objects share: libfabric's handle, and a count that keeps them open while in
// use.
#pragma once

#include <rdma/fabric.h>

#include <atomic>
#include <utility>

#include "comm/fabric/refusal.h"

namespace nagi::fabric {

// `Self` may define `bind` and `control` for itself.
template <class Self, class Handle, size_t Class> class Object : public Handle {
public:
    Object(const Object&) = delete;

    static Self& of(Handle* handle) { return *static_cast<Self*>(handle); }
    static Self& of(fid_t handle) { return of(reinterpret_cast<Handle*>(handle)); }

    // For a table of calls: makes the object from `Attributes`, and from its parent unless it has none.
    template <class Attributes> static int open(Attributes* attributes, Handle** handle, void* context)
    {
        return hand_out(handle, context, attributes);
    }

    template <class Parent, class Attributes>
    static int open_in(typename Parent::HandleType* parent, Attributes* attributes, Handle** handle,
                       void* context)
    {
        return hand_out(handle, context, attributes, Parent::of(parent));
    }

    void bind(fid_t, uint64_t) { refuse(FI_ENOSYS, "only an endpoint can be bound"); }
    void control(int, void*) { refuse(FI_ENOSYS, "this object has no such control"); }

    using HandleType = Handle;

protected:
    Object() : Handle{.fid = {Class, nullptr, &calls_}} {}

private:
    template <class> friend class Use;

    static int hand_out(Handle** handle, void* context, auto* attributes, auto&... parent)
    {
        return answer([&] {
            require(attributes && handle, FI_EINVAL,
                    "an object needs attributes, and a place for its handle");
            *handle = new Self(parent..., *attributes);
            (*handle)->fid.context = context;
        });
    }

    static int close(fid_t handle)
    {
        return answer([&] {
            require(of(handle).users_ == 0, FI_EBUSY,
                    "another object still uses the one that is to be closed");
            delete &of(handle);
        });
    }

    static inline fi_ops calls_{
        .size = sizeof(fi_ops),
        .close = close,
        .bind = [](fid_t self, fid_t other,
                   uint64_t flags) { return answer([&] { of(self).bind(other, flags); }); },
        .control = [](fid_t self, int command,
                      void* argument) { return answer([&] { of(self).control(command, argument); }); },
        .ops_open = absent,
    };

    std::atomic<size_t> users_ = 0;
};

// Refers to an object, or to none. The object cannot be closed meanwhile.
template <class T> class Use {
public:
    Use() = default;
    explicit Use(T& object) : object_(&object) { ++object_->users_; }
    Use(const Use&) = delete;
    Use& operator=(Use&& other) noexcept
    {
        std::swap(object_, other.object_);
        return *this;
    }
    ~Use()
    {
        if (object_)
            --object_->users_;
    }

    explicit operator bool() const { return object_; }
    T* operator->() const { return object_; }
    T& operator*() const { return *object_; }

private:
    T* object_ = nullptr;
};

} // namespace nagi::fabric
