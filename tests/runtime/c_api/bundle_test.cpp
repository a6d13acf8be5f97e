#include "kgen/deploy.h"
#include "tests/runtime/c_api/fixture.hpp"

namespace kgen::test {
namespace {

TEST_F(CHost, BuildsABundleFromACallAndServesItFromMemory) {
  const std::int64_t count = 64;
  const kgen_operand view = kgen_view(nullptr, 0, KGEN_F32, 1, &count, nullptr);
  const std::vector<kgen_operand> inputs{f32(2), view};
  const auto line = make(kgen_text_free, kgen_manifest_line, scale.get(), inputs.data(),
                         inputs.size(), &view, std::size_t{1});
  const char* const lines = line.get();
  EXPECT_STREQ(lines,
               R"j({"expr": "y = a * x", "out": ["y=f32[64]"], "in": ["a=f32(2)", "x=f32[64]"]})j");

  const auto built =
      make(kgen_bundle_free, kgen_bundle_build, engine.get(), &lines, std::size_t{1}, "sm_90");
  const Scratch scratch;
  ASSERT_TRUE(ok(kgen_bundle_save(built.get(), (scratch / "a.kgb").c_str())));
  const std::string bytes = read_file(scratch / "a.kgb");
  EXPECT_TRUE(bytes == std::string_view(static_cast<const char*>(kgen_bundle_data(built.get())),
                                        kgen_bundle_size(built.get())));

  auto options = sized<kgen_engine_options>();
  options.flags = KGEN_DENY_FALLBACK;
  options.compile = KGEN_COMPILE_DENY;
  options.cache_dir = "off";
  const auto server = make_engine(options);
  auto opened = make(kgen_bundle_free, kgen_bundle_open, bytes.data(), bytes.size(),
                     std::uint32_t{KGEN_NO_COPY});
  EXPECT_EQ(kgen_bundle_data(opened.get()), bytes.data());
  EXPECT_TRUE(ok(kgen_engine_add_bundle(server.get(), opened.get())));
  EXPECT_TRUE(ok(kgen_context_preload_bundle(context.get(), opened.get())));
  opened.reset();

  const std::string calls = scratch / "calls.jsonl";
  write_file(calls, lines);
  EXPECT_TRUE(ok(kgen_engine_preload(server.get(), calls.c_str(), "sm_90")));
  EXPECT_EQ(counter(server.get(), "bundle_hits"), 1U);
  write_file(calls,
             R"j({"expr": "y = a * x", "out": ["y=f32[8]"], "in": ["a=f32(2)", "x=f32[8]:[2]"]})j");
  EXPECT_TRUE(gives(kgen_engine_preload(server.get(), calls.c_str(), "sm_90"), KGEN_UNAVAILABLE,
                    "fallbacks are denied"));

  kgen_bundle* none = nullptr;
  EXPECT_TRUE(refused(kgen_bundle_open(bytes.data(), bytes.size() - 1, 0, &none), "cut short"));
  EXPECT_TRUE(refused(kgen_bundle_open(bytes.data(), bytes.size(), 2, &none), "flags"));
  EXPECT_TRUE(
      refused(kgen_bundle_build(engine.get(), &lines, 1, nullptr, &none), "`arches` is null"));
  EXPECT_EQ(none, nullptr);
}

TEST_F(CHost, GivesTheLinesOfAMultiTensorCall) {
  const std::vector<kgen_operand> outputs{upload({1}), upload({1, 2})};
  const std::vector<kgen_operand> inputs{f32(2), outputs[0], f32(2), outputs[1]};
  const auto lines = make(kgen_text_free, kgen_manifest_lines, scale.get(), inputs.data(),
                          std::size_t{2}, outputs.data(), std::size_t{1}, outputs.size());
  EXPECT_THAT(lines.get(), ::testing::ContainsRegex("x=f32.1.*multi.*\n.*x=f32.2.*multi"));
}

TEST_F(CHost, ExportsWhatLaunchJsonSays) {
  const std::int64_t count = 1024;
  const kgen_operand view = kgen_view(nullptr, 0, KGEN_F32, 1, &count, nullptr);
  const std::vector<kgen_operand> inputs{f32(2), view, f32(2), view};
  const std::vector<kgen_operand> outputs{view, view};
  const auto export_with = [&](const kgen_export_options* options) {
    return make(kgen_export_free, kgen_export_create, engine.get(), scale.get(), inputs.data(),
                std::size_t{2}, outputs.data(), std::size_t{1}, "sm_90", options);
  };
  const auto exported = export_with(nullptr);
  const Scratch scratch;
  ASSERT_TRUE(ok(kgen_export_save(exported.get(), scratch.path().c_str())));
  EXPECT_EQ(read_file(scratch / "launch.json"), kgen_export_json(exported.get()));
  EXPECT_EQ(kgen_export_scratch_bytes(exported.get()), 0U);
  EXPECT_EQ(kgen_export_check_offset(exported.get()), -1);
  ASSERT_EQ(kgen_export_launch_count(exported.get()), 1U);

  auto launch = sized<kgen_exported_launch>();
  ASSERT_TRUE(ok(kgen_export_launch(exported.get(), 0, &launch)));
  EXPECT_TRUE(read_file(scratch / "0.cubin") ==
              std::string_view(static_cast<const char*>(launch.cubin), launch.cubin_bytes));
  EXPECT_THAT(kgen_export_json(exported.get()),
              ::testing::HasSubstr(std::string(launch.symbol) + R"(", "grid": [)" +
                                   std::to_string(launch.blocks[0])));
  std::string patches;
  auto patch = sized<kgen_exported_patch>();
  for (std::size_t i = 0; i < launch.patch_count; ++i) {
    ASSERT_TRUE(ok(kgen_export_patch(exported.get(), 0, i, &patch)));
    patches += patch.operand + std::to_string(patch.at) + ":" + std::to_string(patch.bytes) + " ";
  }
  EXPECT_EQ(patches, "x8:8 y16:8 a0:4 ");
  EXPECT_EQ(*static_cast<const float*>(launch.arguments), 2);
  EXPECT_TRUE(refused(kgen_export_patch(exported.get(), 0, 3, &patch), "no patch 3"));
  EXPECT_TRUE(refused(kgen_export_launch(exported.get(), 1, &launch), "no launch 1"));

  auto options = sized<kgen_export_options>();
  options.set_count = 2;
  EXPECT_THAT(kgen_export_json(export_with(&options).get()),
              ::testing::ContainsRegex("_multi_.*y.0.*y.1"));
}

}  // namespace
}  // namespace kgen::test
