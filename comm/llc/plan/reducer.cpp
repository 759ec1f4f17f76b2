#include "comm/llc/plan/reducer.h"

#include <algorithm>
#include <functional>

#include "comm/llc/support/error.h"

namespace nagi::llc {
namespace {

template <class T, class Operation> Reducer reducer(Operation)
{
    return {sizeof(T), [](void* result, const void* left, const void* right, size_t count) {
                const T* const first = static_cast<const T*>(left);
                std::transform(first, first + count, static_cast<const T*>(right), static_cast<T*>(result),
                               Operation{});
            }};
}

// Sums and products of signed numbers are taken without sign, so that they wrap.
template <class T, class Wrapping = T> Reducer reducer_for(llc_reduction reduction)
{
    switch (reduction) {
    case LLC_SUM:
        return reducer<Wrapping>(std::plus<>{});
    case LLC_PRODUCT:
        return reducer<Wrapping>(std::multiplies<>{});
    case LLC_MIN:
        return reducer<T>([](T left, T right) { return std::min(left, right); });
    case LLC_MAX:
        return reducer<T>([](T left, T right) { return std::max(left, right); });
    }
    fail(EINVAL, "there is no reduction {}", static_cast<int>(reduction));
}

} // namespace

Reducer Reducer::of(llc_type type, llc_reduction reduction)
{
    switch (type) {
    case LLC_INT32:
        return reducer_for<int32_t, uint32_t>(reduction);
    case LLC_UINT32:
        return reducer_for<uint32_t>(reduction);
    case LLC_INT64:
        return reducer_for<int64_t, uint64_t>(reduction);
    case LLC_UINT64:
        return reducer_for<uint64_t>(reduction);
    case LLC_FLOAT:
        return reducer_for<float>(reduction);
    case LLC_DOUBLE:
        return reducer_for<double>(reduction);
    }
    fail(EINVAL, "there is no type {}", static_cast<int>(type));
}

} // namespace nagi::llc
