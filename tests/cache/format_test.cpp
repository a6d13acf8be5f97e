#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cache/bundle.hpp"
#include "tests/cache/entries.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/throws.hpp"

namespace kgen::cache {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

void write_bundle(const std::string& path, int entries) {
  BundleWriter writer(path);
  for (int i = 0; i < entries; ++i) writer.add(numbered_entry(i, 20));
  writer.publish();
}

TEST(EntryFormat, RoundTripsAnyBytes) {
  const Entry entry{std::string("a\0b", 3), "", std::string(1000, '\xff')};
  EXPECT_EQ(decode(encode(entry)), entry);
}

TEST(EntryFormat, RefusesEveryCutAndEveryFlippedBit) {
  const std::string bytes = encode(numbered_entry(1));
  EXPECT_FALSE(decode(bytes + '\0'));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_FALSE(decode(bytes.substr(0, i))) << i;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = bytes;
      flipped[i] = static_cast<char>(flipped[i] ^ (1 << bit));
      EXPECT_FALSE(decode(flipped)) << i;
    }
  }
}

TEST(BundleFormat, FindsEachEntryAndNoOther) {
  const test::Scratch scratch;
  write_bundle(scratch / "b", 50);
  const Bundle bundle(scratch / "b");
  for (int i = 0; i < 50; ++i) EXPECT_EQ(bundle.find(numbered_key(i)).entry, numbered_entry(i, 20));
  EXPECT_FALSE(bundle.find(numbered_key(50)).entry);
  EXPECT_EQ(bundle.find(numbered_key(50)).miss, Miss::Absent);
}

TEST(BundleFormat, NoticesAChangeToAnyByte) {
  const test::Scratch scratch;
  write_bundle(scratch / "b", 2);
  const std::string bytes = test::read_file(scratch / "b");
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    test::write_file(scratch / "cut", bytes.substr(0, i));
    EXPECT_THROW(Bundle(scratch / "cut"), FileError) << i;

    std::string flipped = bytes;
    flipped[i] = static_cast<char>(flipped[i] ^ 0x40);
    test::write_file(scratch / "flipped", flipped);
    try {
      // Damage to one entry is found when it is read, and spares the other.
      const Bundle bundle(scratch / "flipped");
      const Lookup first = bundle.find(numbered_key(0));
      const Lookup second = bundle.find(numbered_key(1));
      EXPECT_NE(first.entry.has_value(), second.entry.has_value()) << i;
      EXPECT_EQ((first.entry ? second : first).miss, Miss::Damaged) << i;
    } catch (const FileError& error) {
      EXPECT_THAT(error.what(), HasSubstr(scratch / "flipped"));
    }
  }
}

TEST(BundleFormat, NamesAVersionThatItDoesNotKnow) {
  const test::Scratch scratch;
  write_bundle(scratch / "b", 1);
  test::write_file(scratch / "b", test::read_file(scratch / "b").replace(8, 1, "\x07"));
  EXPECT_THAT([&] { const Bundle bundle(scratch / "b"); },
              test::throws_with<FileError>("format version 7"));
}

TEST(BundleFormat, AnUnfinishedWriterLeavesTheOldBundle) {
  const test::Scratch scratch;
  write_bundle(scratch / "b", 1);
  BundleWriter(scratch / "b").add(numbered_entry(5));
  EXPECT_THAT(test::files_in(scratch.path()), ElementsAre(scratch / "b"));
  EXPECT_TRUE(Bundle(scratch / "b").find(numbered_key(0)).entry);
}

TEST(BundleFormat, IsWrittenThroughALinkAndNotOverIt) {
  const test::Scratch scratch;
  std::filesystem::create_symlink("b", scratch / "link");
  EXPECT_THROW(write_bundle(scratch / "link", 1), FileError);
  write_bundle(scratch / "b", 1);
  write_bundle(scratch / "link", 3);
  EXPECT_TRUE(std::filesystem::is_symlink(scratch / "link"));
  EXPECT_EQ(Bundle(scratch / "b").index().size(), 3U);
}

TEST(BundleFormat, AnOpenBundleOutlivesItsReplacement) {
  const test::Scratch scratch;
  write_bundle(scratch / "b", 3);
  const Bundle open(scratch / "b");
  write_bundle(scratch / "b", 1);
  EXPECT_EQ(open.find(numbered_key(2)).entry, numbered_entry(2, 20));
}

}  // namespace
}  // namespace kgen::cache
