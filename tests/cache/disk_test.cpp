#include "cache/disk/disk.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>

#include "tests/cache/entries.hpp"
#include "tests/support/child.hpp"
#include "tests/support/scratch.hpp"

namespace kgen::cache {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class Disk : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kMebibyte = 1 << 20;

  void limit_to(Usage limit) { disk_.emplace(path_, limit); }
  Usage store(const Entry& entry) { return disk_->store(Key(entry.descriptor), entry); }
  Lookup find(int number, std::string_view producer = "a") const {
    return disk_->find(numbered_key(number), producer);
  }
  std::vector<std::string> entry_files() const { return test::files_in(path_, ".kgen"); }

  test::Scratch scratch_;
  std::string path_ = scratch_ / "not/yet/made";
  std::optional<DiskCache> disk_{std::in_place, path_, Usage{1000, 100 * kMebibyte}};
};

TEST_F(Disk, StoresOneFileAnEntry) {
  EXPECT_EQ(find(1).miss, Miss::Absent);
  EXPECT_FALSE(fs::exists(path_));
  store(numbered_entry(1));
  store(numbered_entry(1));
  EXPECT_EQ(find(1).entry, numbered_entry(1));
  EXPECT_THAT(entry_files(), SizeIs(1));
}

TEST_F(Disk, KeepsProducersApartYetFindsAnyOfThem) {
  for (const char* producer : {"a", "b", "c", "d"}) {
    store(numbered_entry(1, 100, producer));
    EXPECT_TRUE(find(1, kAnyProducer).entry);
  }
  for (const char* producer : {"a", "b", "c", "d"}) {
    EXPECT_EQ(find(1, producer).entry, numbered_entry(1, 100, producer));
  }
  EXPECT_EQ(find(1, "e").miss, Miss::OtherProducer);
  store(numbered_entry(1, 100, "e"));
  EXPECT_TRUE(find(1, "e").entry);
  EXPECT_THAT(entry_files(), SizeIs(kSlots));
}

TEST_F(Disk, ComparesTheDescriptorWhenDigestsCollide) {
  Key add("add");
  Key multiply("multiply");
  add.digest = multiply.digest = {};
  disk_->store(add, {"add", "a", "sum"});
  EXPECT_FALSE(disk_->find(multiply, "a").entry);
  disk_->store(multiply, {"multiply", "a", "product"});
  EXPECT_EQ(disk_->find(multiply, "a").entry.value().payload, "product");
  EXPECT_FALSE(disk_->find(add, "a").entry);
}

TEST_F(Disk, TrustsNothingThatAnyUserCanWrite) {
  store(numbered_entry(1));
  fs::permissions(entry_files()[0], fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(find(1).miss, Miss::Unreadable);

  store(numbered_entry(2));
  fs::permissions(path_, fs::perms::all | fs::perms::sticky_bit);
  EXPECT_FALSE(find(2).entry);
  EXPECT_THAT(find(2).problem, HasSubstr("any user can write"));
  EXPECT_THROW(store(numbered_entry(3)), FileError);
}

TEST_F(Disk, LeavesTheGroupToTheUmask) {
  for (const auto& [mask, mode] : {std::pair(002, 0664), {000, 0664}, {077, 0600}}) {
    fs::remove_all(path_);
    const mode_t old = umask(mask);
    store(numbered_entry(1));
    umask(old);
    EXPECT_EQ(fs::status(entry_files()[0]).permissions(), static_cast<fs::perms>(mode));
    EXPECT_TRUE(find(1).entry);
  }
}

TEST_F(Disk, DoesNotHangOnAPipeInAnEntrysPlace) {
  store(numbered_entry(1));
  const std::string file = entry_files()[0];
  fs::remove(file);
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  EXPECT_EQ(find(1).miss, Miss::Unreadable);
  store(numbered_entry(1));
  EXPECT_TRUE(find(1).entry);
}

TEST_F(Disk, EvictsTheLeastRecentlyUsed) {
  limit_to({3, kMebibyte});
  for (const int number : {1, 2, 3}) store(numbered_entry(number));
  EXPECT_TRUE(find(1).entry);
  EXPECT_EQ(store(numbered_entry(4)).entries, 1);
  EXPECT_FALSE(find(2).entry);
  for (const int number : {1, 3, 4}) EXPECT_TRUE(find(number).entry) << number;
}

TEST_F(Disk, RefusesAnEntryBeyondTheLimitAndEvictsNothingForIt) {
  limit_to({10, 1000});
  store(numbered_entry(1));
  EXPECT_THROW(store(numbered_entry(2, 1000)), FileError);
  EXPECT_TRUE(find(1).entry);
}

TEST_F(Disk, RecountsWhenItsLedgerIsDamaged) {
  limit_to({5, kMebibyte});
  for (int number = 0; number < 20; ++number) {
    store(numbered_entry(number));
    test::write_file(path_ + "/kgen.lock", std::string(40, '\0'));
  }
  EXPECT_THAT(entry_files(), SizeIs(5));
}

TEST_F(Disk, ClearsItsOwnFilesOnly) {
  store(numbered_entry(1));
  test::write_file(path_ + "/notes.kgen", "mine");
  test::write_file(path_ + "/notes.tmp", "mine");
  EXPECT_EQ(disk_->directory().clear().entries, 1);
  EXPECT_THAT(test::files_in(path_),
              ::testing::ElementsAre(path_ + "/notes.kgen", path_ + "/notes.tmp"));
}

TEST_F(Disk, SurvivesALimitOnFileSize) {
  test::Child child([&] {
    const rlimit small{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &small);
    try {
      store(numbered_entry(1, 5000));
    } catch (const FileError&) {
      return 0;
    }
    return 1;
  });
  EXPECT_EQ(child.wait(), 0);
  EXPECT_THAT(test::files_in(path_, ".tmp"), IsEmpty());
}

TEST_F(Disk, HoldsBothLimitsUnderSeveralProcesses) {
  constexpr int kHot = -1;
  for (const std::size_t bytes : {100, 20'000}) {  // The count binds first, then the size.
    fs::remove_all(path_);
    limit_to({100, kMebibyte});
    store(numbered_entry(kHot));
    const std::string orphan = entry_files()[0] + ".0123456789abcdef.tmp";
    const std::string unrelated = path_ + "/unrelated.tmp";
    for (const std::string& old : {orphan, unrelated}) {
      test::write_file(old, "old");
      fs::last_write_time(old, fs::last_write_time(old) - std::chrono::hours(1));
    }

    std::vector<test::Child> children;
    for (int child = 0; child < 4; ++child) {
      children.emplace_back([&] {
        for (int number = child; number < 1000; number += 4) {
          store(numbered_entry(number, bytes));
          if (!find(kHot).entry) return 1;
        }
        return 0;
      });
    }
    for (test::Child& child : children) EXPECT_EQ(child.wait(), 0);

    std::uintmax_t total = 0;
    for (const std::string& file : entry_files()) total += fs::file_size(file);
    EXPECT_LE(total, kMebibyte);
    EXPECT_LE(entry_files().size(), 100);
    EXPECT_GE(entry_files().size(), 40);
    EXPECT_FALSE(fs::exists(orphan));
    EXPECT_EQ(test::read_file(unrelated), "old");
  }
}

TEST_F(Disk, KillsDuringWritesLeaveNoBadEntry) {
  constexpr int kKeys = 4;
  constexpr std::size_t kBytes = 200'000;
  std::mt19937 random(1);
  for (int kill = 0; kill < 200; ++kill) {
    test::SharedCount stores;
    test::Child writer([&] {
      for (int number = 0;; number = (number + 1) % kKeys) {
        store(numbered_entry(number, kBytes));
        stores.add();
      }
      return 0;
    });
    stores.wait_for(kill == 0 ? kKeys : 1);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
    writer.signal(SIGKILL);
    ASSERT_EQ(writer.wait(), -SIGKILL);
    for (int number = 0; number < kKeys; ++number) {
      ASSERT_TRUE(find(number).entry == numbered_entry(number, kBytes)) << "after kill " << kill;
    }
  }
  RecordProperty("kills_that_left_a_temporary",
                 static_cast<int>(test::files_in(path_, ".tmp").size()));
}

TEST_F(Disk, DraftsOfForkedWritersHaveDifferentNames) {
  const std::string path = scratch_ / "file";
  const AtomicFile own(path);
  for (int child = 0; child < 8; ++child) {
    test::Child([&]() -> int {
      const AtomicFile abandoned(path);
      _exit(0);
    }).wait();
  }
  EXPECT_THAT(test::files_in(scratch_.path(), ".tmp"), SizeIs(9));
}

TEST_F(Disk, AProcessThatIsStoppedInAStoreIsNotWaitedForAgainAndAgain) {
  store(numbered_entry(0));
  test::SharedCount holding;
  const test::Child holder([&] {
    const Lease ledger(disk_->directory().open_lock_file(), 0);
    holding.add();
    return pause();
  });
  holding.wait_for(1);
  holder.signal(SIGSTOP);
  test::Child writer([&] {
    alarm(10 * Lease::kTimeout.count());
    for (int number = 1; number < 50; ++number) store(numbered_entry(number));
    return 0;
  });
  EXPECT_EQ(writer.wait(), 0);
  EXPECT_THAT(entry_files(), SizeIs(50));
}

TEST_F(Disk, ALiveHolderIsWaitedForBeyondThePatienceForAStoppedOne) {
  test::SharedCount step;
  test::Child holder([&] {
    const auto turn = disk_->lease(numbered_key(1));
    step.add();
    std::this_thread::sleep_for(Lease::kTimeout + std::chrono::milliseconds(500));
    step.add();
    return 0;
  });
  step.wait_for(1);
  EXPECT_FALSE(disk_->lease(numbered_key(2))->timed_out());
  EXPECT_FALSE(disk_->lease(numbered_key(1))->timed_out());
  EXPECT_EQ(step.value(), 2);
}

}  // namespace
}  // namespace kgen::cache
