#include "test/guest/llc/ranks.h"

namespace {

template <class T> void check_reductions(llc_type type)
{
    const T own[2] = {static_cast<T>(me + 1), static_cast<T>(me == 1 ? -2 : 1)};
    const T low = static_cast<T>(-2) < 1 ? -2 : 1, high = static_cast<T>(-2) < 1 ? 1 : -2;
    const T wanted[4][2] = {{6, 0}, {6, static_cast<T>(-2)}, {1, low}, {3, high}};
    for (const llc_reduction reduction : {LLC_SUM, LLC_PRODUCT, LLC_MIN, LLC_MAX}) {
        T result[2];
        WORKS(llc_allreduce(llc, own, result, 2, type, reduction, nullptr));
        CHECK(result[0] == wanted[reduction][0] && result[1] == wanted[reduction][1]);
    }
}

} // namespace

CASE(nobody_leaves_a_barrier_before_all_have_come)
{
    Counter& come = *shared<Counter>();
    with_ranks(3, [&] {
        for (int round = 0; round < rounds(); ++round) {
            if (round % 3 == me)
                nap();
            ++come;
            WORKS(llc_barrier(llc, nullptr));
            AT_LEAST(come, 3 * (round + 1));
        }
    });
}

CASE(every_type_and_reduction_is_right)
{
    with_ranks(3, [] {
        check_reductions<int32_t>(LLC_INT32);
        check_reductions<uint32_t>(LLC_UINT32);
        check_reductions<int64_t>(LLC_INT64);
        check_reductions<uint64_t>(LLC_UINT64);
        check_reductions<float>(LLC_FLOAT);
        check_reductions<double>(LLC_DOUBLE);
    });
}

CASE(collectives_overlap_and_end_with_no_call)
{
    with_ranks(5, [] {
        constexpr size_t count = 20'001;
        auto* const numbers = reinterpret_cast<long*>(map(count * 8));
        for (size_t index = 0; index < count; ++index)
            numbers[index] = index << me;
        char* const news = filled(100'000, me);
        double sum = 0.1 * (me + 1) + 1e15 * (me % 2), least = 0;

        llc_request* requests[4];
        WORKS(llc_allreduce(llc, numbers, numbers, count, LLC_INT64, LLC_SUM, &requests[0]));
        WORKS(llc_broadcast(llc, 3, news, 100'000, &requests[1]));
        WORKS(llc_allreduce(llc, &sum, &sum, 1, LLC_DOUBLE, LLC_SUM, &requests[2]));
        WORKS(llc_barrier(llc, &requests[3]));
        for (const llc_request* const request : requests)
            IDLE_UNTIL(llc_done(request));
        for (size_t index = 0; index < count; ++index)
            EQ(numbers[index], 31 * index);
        CHECK(holds(news, 100'000, 3));
        WORKS(llc_allreduce(llc, &sum, &least, 1, LLC_DOUBLE, LLC_MIN, nullptr));
        CHECK(sum == least && sum > 2e15);
    });
}

CASE(collectives_that_differ_in_size_fail_on_all_ranks)
{
    with_ranks(3, [] {
        int numbers[3] = {};
        GIVES(llc_allreduce(llc, numbers, numbers, me == 2 ? 3 : 2, LLC_INT32, LLC_SUM, nullptr), EMSGSIZE);
        WORKS(llc_allreduce(llc, numbers, numbers, 3, LLC_INT32, LLC_SUM, nullptr));
    });
}
