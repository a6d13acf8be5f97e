// No state of the disk cache may cost a call its kernel.
#include <cerrno>
#include <filesystem>

#include "cache/disk/lease.hpp"
#include "tests/runtime/engine/engine_fixture.hpp"
#include "tests/runtime/engine/file_faults.hpp"
#include "tests/support/sanitizers.hpp"

namespace kgen::runtime {
namespace {

class DiskTrouble : public EngineTest {
 protected:
  static test::FileFaults::Rule failing(std::string_view name, int error) {
    return [=](std::string_view call) { return call == name ? error : 0; };
  }

  /// Two kernels are served from memory, at the cost of one warning.
  void expect_memory_only(const std::string& cause) {
    log_.clear();
    const auto engine = start();
    EXPECT_EQ(ask(*engine, 1), Origin::Compiled);
    EXPECT_EQ(ask(*engine, 2), Origin::Compiled);
    EXPECT_EQ(ask(*engine, 1), Origin::Memory);
    EXPECT_THAT(log_, ElementsAre(AllOf(HasSubstr(cause), HasSubstr("KGEN_CACHE_DIR"))));
  }
};

TEST_F(DiskTrouble, ADamagedEntryIsACountedMissAndIsRepaired) {
  ask(*start(), 2);
  const std::string another_keys = test::read_file(entry_files()[0]);
  std::filesystem::remove_all(cache_);
  ask(*start(), 1);
  const std::string file = entry_files()[0];
  const std::string good = test::read_file(file);
  std::string flipped = good;
  flipped.back() ^= 1;

  for (const std::string& damaged : {std::string(), good.substr(0, good.size() / 2), flipped,
                                     std::string(good.size(), '\0'), another_keys}) {
    test::write_file(file, damaged);
    const auto engine = start();
    EXPECT_EQ(ask(*engine, 1), Origin::Compiled);
    EXPECT_EQ(engine->counters().read().missed_damaged, 1);
    EXPECT_EQ(test::read_file(file), good);
    EXPECT_EQ(ask(*start(), 1), Origin::Disk);
  }
}

TEST_F(DiskTrouble, AnyOneFileCallMayFail) {
  options_.cache_max_entries = 1;  // So that eviction is reached too.
  for (const int error : {ESTALE, EBUSY, ENOENT, EIO, EXDEV}) {
    int calls = 1;
    for (int victim = 0; victim < calls; ++victim) {
      std::filesystem::remove_all(cache_);
      calls = 0;
      const test::FileFaults faults(
          [&](std::string_view) { return calls++ == victim ? error : 0; });
      for (const int number : {1, 1, 2}) EXPECT_NO_THROW(ask(*start(), number)) << victim;
    }
    EXPECT_GT(calls, 50);
  }
}

TEST_F(DiskTrouble, TheDirectoryMayVanishBetweenRequests) {
  const auto engine = start();
  ask(*engine, 1);
  std::filesystem::remove_all(scratch_ / "home");
  EXPECT_EQ(ask(*engine, 1), Origin::Memory);
  EXPECT_EQ(ask(*engine, 2), Origin::Compiled);
  EXPECT_EQ(ask(*start(), 2), Origin::Disk);
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(DiskTrouble, LocksMayBeMissing) {
  for (const int error : {ENOSYS, ENOLCK}) {
    const test::FileFaults faults(failing("fcntl", error));
    EXPECT_EQ(ask(*start(), error), Origin::Compiled);
    EXPECT_EQ(ask(*start(), error), Origin::Disk);
  }
}

TEST_F(DiskTrouble, AFullDiskLeavesNothingPartial) {
  for (const int error : {ENOSPC, EDQUOT}) {
    for (const char* call : {"create", "pwrite", "close"}) {
      const test::FileFaults faults(failing(call, error));
      expect_memory_only(std::generic_category().message(error));
      EXPECT_THAT(entry_files(), IsEmpty()) << call;
      EXPECT_THAT(test::files_in(cache_, ".tmp"), IsEmpty()) << call;
    }
  }
}

TEST_F(DiskTrouble, AnUnusablePathCostsOneWarning) {
  {
    const test::FileFaults read_only(failing("mkdir", EROFS));
    expect_memory_only(cache_);
  }
  test::write_file(scratch_ / "file", "");
  options_.cache_dir = scratch_ / "file/cache";
  expect_memory_only(scratch_ / "file/cache");

  options_.cache_dir = "";
  expect_memory_only("empty");

  options_.cache_dir = scratch_.path();
  std::filesystem::permissions(scratch_.path(), std::filesystem::perms::all);
  expect_memory_only("not trusted");

  options_.cache_dir.reset();
  const test::ScopedVariable home("HOME", nullptr);
  const test::ScopedVariable user("USER", nullptr);
  const test::ScopedVariable xdg("XDG_CACHE_HOME", nullptr);
  expect_memory_only("HOME");
}

TEST_F(DiskTrouble, OffIsSilent) {
  options_.cache_dir = "off";
  EXPECT_EQ(ask(*start(), 1), Origin::Compiled);
  EXPECT_EQ(ask(*start(), 1), Origin::Compiled);
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(DiskTrouble, AHitNeedsNoLockScanOrWrite) {
  ask(*start(), 1);
  std::vector<std::string> calls;
  const test::FileFaults read_only([&](std::string_view call) {
    calls.emplace_back(call);
    return call == "futimens" ? EROFS : 0;
  });
  EXPECT_EQ(ask(*start(), 1), Origin::Disk);
  EXPECT_THAT(calls,
              ::testing::IsSubsetOf({"stat", "open", "fstat", "pread", "futimens", "close"}));
  EXPECT_THAT(log_, IsEmpty());
}

TEST_F(DiskTrouble, StoresRarelyScan) {
  options_.cache_max_entries = 200;
  int scans = 0;
  const test::FileFaults watch([&](std::string_view call) {
    scans += call == "opendir" ? 1 : 0;
    return 0;
  });
  const auto engine = start();
  for (int number = 0; number < 400; ++number) ask(*engine, number);
  EXPECT_EQ(scans, 11);  // One to start the ledger, then one for every tenth of the limit.
  EXPECT_EQ(engine->counters().read().disk_evictions, 400 - entry_files().size());
}

TEST_F(DiskTrouble, AnotherAccountsEntryIsAMiss) {
  ask(*start(), 1);
  const test::FileFaults faults(failing("open", EACCES));
  const auto engine = start();
  EXPECT_EQ(ask(*engine, 1), Origin::Compiled);
  EXPECT_EQ(engine->counters().read().missed_unreadable, 1);
}

TEST_F(DiskTrouble, ProcessesThatStartColdCompileEachKernelOnce) {
  constexpr int kProcesses = 16;
  constexpr int kKernels = 20;
  ask(*start(), -1);  // The workers are forked from a process that has written before.
  for (int round = 0; round < test::stress_rounds(50); ++round) {
    std::filesystem::remove_all(scratch_ / "home");
    test::SharedCount ready;
    test::SharedCount compiles;
    compiler_.while_compiling = [&] { compiles.add(); };
    std::vector<test::Child> children;
    for (int child = 0; child < kProcesses; ++child) {
      children.emplace_back([&] {
        const auto engine = start();
        ready.add();
        ready.wait_for(kProcesses);
        for (int i = 0; i < kKernels; ++i) ask(*engine, (i + round * child) % kKernels);
        return static_cast<int>(log_.size());
      });
    }
    for (test::Child& child : children) ASSERT_EQ(child.wait(), 0);
    ASSERT_EQ(compiles.value(), kKernels);
    ASSERT_THAT(entry_files(), SizeIs(kKernels));
    ASSERT_THAT(test::files_in(cache_, ".tmp"), IsEmpty());
  }
}

TEST_F(DiskTrouble, ADeadOrStoppedCompilerIsNotWaitedForLong) {
  for (const int signal : {SIGKILL, SIGSTOP}) {
    test::SharedCount compiling;
    const test::Child first([&] {
      compiler_.while_compiling = [&] {
        compiling.add();
        pause();
      };
      return static_cast<int>(ask(*start(), signal));
    });
    compiling.wait_for(1);
    first.signal(signal);
    test::Child second([&] {
      alarm(5 * cache::Lease::kTimeout.count());
      return ask(*start(), signal) == Origin::Compiled ? 0 : 1;
    });
    EXPECT_EQ(second.wait(), 0);
    EXPECT_EQ(ask(*start(), signal), Origin::Disk);
  }
}

}  // namespace
}  // namespace kgen::runtime
