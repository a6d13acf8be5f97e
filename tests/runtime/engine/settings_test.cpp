#include "runtime/engine/settings.hpp"

#include "tests/runtime/engine/engine_fixture.hpp"
#include "tests/support/throws.hpp"

namespace kgen::runtime {
namespace {

using test::ScopedVariable;

TEST(Sizes, AreReadAsPeopleWriteThem) {
  for (const auto& [text, bytes] : {std::pair<const char*, std::uint64_t>("4096", 4096),
                                    {"1GiB", 1 << 30},
                                    {"500M", 500'000'000},
                                    {" 2 GB ", 2'000'000'000},
                                    {"1.5ki", 1536},
                                    {"10 B", 10}}) {
    EXPECT_EQ(parse_size(text, "size"), bytes) << text;
  }
  for (const char* text : {"", "G", "-1", "1,5G", "1 GiG", "5x", "nan", "inf", "99999999999T"}) {
    EXPECT_THROW(parse_size(text, "size"), InvalidArgument) << text;
  }
}

TEST(Targets, AreReadAsPeopleWriteThem) {
  for (const char* text : {"sm_90", "SM90", "90", " 9.0"}) EXPECT_EQ(Target::parse(text), kHopper);
  EXPECT_EQ(Target::parse("12.0").name(), "sm_120");
  for (const char* text : {"compute_90", "9.0+PTX", "90-real", "90-virtual"}) {
    EXPECT_EQ(Target::parse(text), kHopper);
  }
  for (const char* text : {"sm_100a", "sm_100f", "10.0a+PTX"}) {
    EXPECT_THAT([&] { Target::parse(text); },
                ThrowsMessage<InvalidArgument>(HasSubstr("write sm_100")));
  }
  EXPECT_TRUE(Target::parse("host").is_host());
  for (const char* text : {"", "sm_", "sm_90a", "sm_0", "sm_-90", "gfx90", "sm_90 -G"}) {
    EXPECT_THROW(Target::parse(text), InvalidArgument) << text;
  }
}

TEST(SettingSources, AnOptionBeatsItsVariableWhichCanBeIgnored) {
  const ScopedVariable entries("KGEN_LRU_ENTRIES", "7");
  const ScopedVariable policy("KGEN_COMPILE", "Deny");
  const ScopedVariable bundles("KGEN_BUNDLES", "/a b::/c");
  const Settings settings = Settings::resolve({.lru_entries = 9});
  EXPECT_EQ(settings.lru_entries, 9);
  EXPECT_EQ(settings.compile, CompilePolicy::Deny);
  EXPECT_THAT(settings.bundles, ElementsAre("/a b", "/c"));
  EXPECT_EQ(Settings::resolve({}).lru_entries, 7);
  EXPECT_EQ(Settings::resolve({.ignore_environment = true}).lru_entries, 4096);
}

TEST(SettingSources, ABadValueIsRefusedByName) {
  for (const auto& [name, value] : {std::pair("KGEN_CACHE_MAX_SIZE", "big"),
                                    {"KGEN_CACHE_MAX_SIZE", "0"},
                                    {"KGEN_CACHE_MAX_ENTRIES", "-1"},
                                    {"KGEN_LRU_ENTRIES", "0"},
                                    {"KGEN_COMPILE", "never"},
                                    {"KGEN_LOG", "loud"},
                                    {"KGEN_REMOTE", "cache:6379"}}) {
    const ScopedVariable variable(name, value);
    EXPECT_THAT([] { const Engine engine; }, test::throws_with<InvalidArgument>(name));
  }
}

TEST(SettingSources, TheDefaultDirectoryIsTheAccountsOwn) {
  const test::Scratch home;
  const ScopedVariable no_choice("KGEN_CACHE_DIR", nullptr);
  const ScopedVariable relative("XDG_CACHE_HOME", "ignored/as/it/is/relative");
  const ScopedVariable own("HOME", home.path().c_str());
  EXPECT_EQ(Settings::resolve({}).cache_dir, home / ".cache/kgen");
  {
    const ScopedVariable xdg("XDG_CACHE_HOME", home.path().c_str());
    EXPECT_EQ(Settings::resolve({}).cache_dir, home / "kgen");
  }
  // Root gives the folder away; anyone else borrows one of root's.
  const std::string borrowed =
      chown(home.path().c_str(), geteuid() + 1, -1) == 0 ? home.path() : "/usr";
  const ScopedVariable other("HOME", borrowed.c_str());
  EXPECT_EQ(Settings::resolve({}).cache_dir,
            borrowed + "/.cache/kgen-" + std::to_string(geteuid()));
}

}  // namespace
}  // namespace kgen::runtime
