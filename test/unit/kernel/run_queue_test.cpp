#include "kernel/sched/run_queue.h"

#include <algorithm>

#include "test/unit/kernel/seeds.h"

namespace nagi {
namespace {

constexpr int64_t whole_turn = 100;

struct Task {
    int64_t turn_left = 0;
    int64_t ran = 0;
    uint64_t due = 0;
    nagi_priority wish{1000, 0, 0};
    Link<Task> queue_link;

    nagi_priority priority() const { return wish; }
};

TEST(RunQueue, ATaskWithTimeLeftGoesBeforeOneWithout)
{
    RunQueue<Task> queue;
    Task spinner, sleeper;
    sleeper.turn_left = 1;
    EXPECT_FALSE(queue.push(spinner, whole_turn));
    EXPECT_TRUE(queue.push(sleeper, whole_turn));
    EXPECT_EQ(queue.pop(), &sleeper);
    EXPECT_EQ(queue.pop(), &spinner);
    EXPECT_EQ(queue.pop(), nullptr);
    EXPECT_EQ(spinner.turn_left, whole_turn);
}

TEST(RunQueue, StealsTheLastTaskThatMayMove)
{
    RunQueue<Task> queue;
    std::array<Task, 3> tasks;
    for (Task& task : tasks)
        queue.push(task, whole_turn);
    EXPECT_EQ(queue.steal([](const Task&) { return false; }), nullptr);
    EXPECT_EQ(queue.steal([&](const Task& task) { return &task != &tasks[2]; }), &tasks[1]);
    EXPECT_EQ(queue.pop(), &tasks[0]);
    EXPECT_EQ(queue.pop(), &tasks[2]);
}

// As a core does with tasks that never sleep.
void take_turns(std::vector<Task>& tasks, int turns)
{
    RunQueue<Task> queue;
    for (Task& task : tasks)
        queue.push(task, whole_turn);
    for (Task* running = queue.pop(); turns > 0; turns--) {
        running->ran++;
        running->turn_left = 0;
        if (!queue.lets_go_on(*running, true)) {
            Task* const next = queue.pop();
            queue.push(*running, whole_turn);
            running = next;
        }
    }
}

TEST(RunQueue, AHigherRankLeavesALowerOneATurnASecond)
{
    std::vector<Task> tasks(2);
    tasks[1].wish = {0, 5, 0};
    take_turns(tasks, 3340);
    EXPECT_EQ(tasks[0].ran, 10);
}

TEST(RunQueue, TasksOfOneRankTakeTurnsOnlyIfTheyHaveAStride)
{
    for (const uint32_t stride : {0, 1}) {
        std::vector<Task> tasks(2);
        tasks[0].wish = tasks[1].wish = {stride, 5, 0};
        take_turns(tasks, 100);
        EXPECT_EQ(tasks[1].ran, stride * 50);
    }
}

class RunQueueTest : public Seeded {};

TEST_P(RunQueueTest, SharesAreInverseToStrides)
{
    constexpr int turns = 20'000;
    std::vector<Task> tasks(2 + below(5));
    double weights = 0;
    for (Task& task : tasks) {
        task.wish.stride = 1000 + below(8000);
        weights += 1.0 / task.wish.stride;
    }
    take_turns(tasks, turns);
    for (const Task& task : tasks)
        EXPECT_NEAR(task.ran, turns / weights / task.wish.stride, turns / 50.0);
}

// Some tasks run in short bursts and wake at once, which puts them at the front again and again.
TEST_P(RunQueueTest, NoTaskGetsMoreThanATurnAheadOfAnother)
{
    RunQueue<Task> queue;
    std::vector<Task> tasks(2 + below(10));
    for (Task& task : tasks)
        queue.push(task, whole_turn);
    for (int step = 0; step < 5000; step++) {
        Task& task = *queue.pop();
        const bool is_bursty = (&task - tasks.data()) % 2 == 0;
        const int64_t time = is_bursty ? std::min<int64_t>(1 + below(5), task.turn_left) : task.turn_left;
        task.turn_left -= time;
        task.ran += time;
        queue.push(task, whole_turn);
        const auto [least, most] = std::ranges::minmax(tasks, {}, &Task::ran);
        ASSERT_LE(most.ran - least.ran, whole_turn);
    }
}

RUN_WITH_SEEDS(RunQueueTest);

} // namespace
} // namespace nagi
