// The default number of threads.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): for sched_setaffinity
#include "rnnscope/base/work.h"
#include "tests/support/support.h"

#include <sched.h>

TEST(only_the_processors_that_we_may_run_on_count) {
    cpu_set_t all, one;
    REQUIRE(sched_getaffinity(0, sizeof all, &all) == 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    assert_int_equal(processor_count(), 1);
    REQUIRE(sched_setaffinity(0, sizeof all, &all) == 0);
    assert_int_equal(processor_count(), MIN((size_t)CPU_COUNT(&all), processor_quota("")));
}

TEST(the_tightest_quota_above_us_holds_in_version_2) {
    scratch_text("two/proc/self/cgroup", "0::/pods/ours\n");
    scratch_text("two/sys/fs/cgroup/pods/ours/cpu.max", "max 100000\n");
    scratch_text("two/sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n");
    REQUIRE(processor_quota(scratch_path("two")) == SIZE_MAX);
    scratch_text("two/sys/fs/cgroup/pods/ours/cpu.max", "400000 50000\n");
    assert_int_equal(processor_quota(scratch_path("two")), 8);
    scratch_text("two/sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
    assert_int_equal(processor_quota(scratch_path("two")), 3);
    scratch_text("two/proc/self/cgroup", "0::/\n");
    scratch_text("two/sys/fs/cgroup/cpu.max", "20000 100000\n");
    assert_int_equal(processor_quota(scratch_path("two")), 1);
}

TEST(a_container_of_version_1_has_its_quota_at_the_top) {
    scratch_text("one/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n0::/\n");
    scratch_text("one/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
    scratch_text("one/sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    scratch_text("one/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    scratch_text("one/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    REQUIRE(processor_quota(scratch_path("one")) == SIZE_MAX);
    scratch_text("one/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(processor_quota(scratch_path("one")), 2);
    REQUIRE(processor_quota(scratch_path("nothing")) == SIZE_MAX);
}

RUN_TESTS(CASE(only_the_processors_that_we_may_run_on_count), CASE(the_tightest_quota_above_us_holds_in_version_2),
          CASE(a_container_of_version_1_has_its_quota_at_the_top))
