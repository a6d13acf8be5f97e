// Crosses each feature of the language with each kernel family and each way to run a call, on its
// own kernels, on the general kernel and from a bundle. KGEN_TEST_FIRST_SEED picks sizes and data.
#include "tests/end_to_end/features/features.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "runtime/engine/call_list.hpp"
#include "runtime/engine/engine_core.hpp"
#include "support/json.hpp"
#include "tests/support/child.hpp"
#include "tests/support/devices.hpp"

namespace kgen::test {
namespace {

using Pair = std::array<std::int64_t, 2>;
using Random = std::mt19937;

std::int32_t between(Random& random, std::int32_t low, std::int32_t high) {
  return low + static_cast<std::int32_t>(random() % (high - low + 1));
}

/// The outputs are dense. The input's strides choose the kernel family.
struct Layout {
  std::string family;
  Pair shape;
  Pair input_strides;
};

std::vector<Layout> layouts(Random& random) {
  const std::int64_t rows = between(random, 65, 90);
  const std::int64_t columns = between(random, 65, 90);
  return {{"flat", {rows, columns}, {columns, 1}},
          {"strided", {rows, columns}, {columns + between(random, 1, 9), 1}},
          {"tiled", {rows, columns}, {1, rows}}};
}

/// One set of operands with random contents, and what the feature should make of them.
class Arrays {
 public:
  Arrays(const Context& context, const Feature& feature, const Layout& layout, Random& random) {
    const auto [rows, columns] = layout.shape;
    const auto [row_stride, column_stride] = layout.input_strides;
    const auto upload_random = [&](Ints& values, std::int64_t size) {
      values.resize(size);
      for (std::int32_t& value : values) value = between(random, -1000, 1000);
      Buffer buffer = context.allocate(values.size() * sizeof values[0]);
      buffer.upload(values.data(), buffer.size());
      return buffer;
    };
    Ints x;
    x_ = upload_random(x, (rows - 1) * row_stride + (columns - 1) * column_stride + 1);
    y_ = upload_random(expected_y_, rows * columns);
    z_ = upload_random(expected_z_, rows * columns);
    const std::int32_t s = between(random, -1000, 1000);

    for (std::int64_t i = 0; i < rows * columns; ++i) {
      const Pair coord{i / columns, i % columns};
      const std::int32_t value = x[coord[0] * row_stride + coord[1] * column_stride];
      Element element{i, coord, value, s, expected_y_[i], expected_z_[i]};
      for (Pair at = coord;
           feature.axis && std::ssize(element.row) < layout.shape[*feature.axis];) {
        at[*feature.axis] = std::ssize(element.row);
        element.row.push_back(x[at[0] * row_stride + at[1] * column_stride]);
      }
      feature.reference(element);
      expected_y_[i] = static_cast<std::int32_t>(element.y);
      expected_z_[i] = static_cast<std::int32_t>(element.z);
      check_fails |= element.check_failed;
    }

    Ints t;
    for (std::int32_t i = 0; i < Element::kTableSize; ++i) t.push_back(Element::t(i));
    t_ = context.allocate(t.size() * sizeof t[0]);
    t_.upload(t.data(), t_.size());

    for (const std::string& name : feature.inputs) {
      const View view = name == "t[]" ? t_.view(Dtype::I32, {Element::kTableSize})
                                      : x_.view(Dtype::I32, layout.shape, layout.input_strides);
      views.inputs.push_back(name == "s" ? Input(s) : Input(view));
      arguments.push_back(name == "s" ? Argument(s) : Argument(view.data()));
    }
    for (const std::string& name : feature.outputs) {
      const Buffer& buffer = name == "y" ? y_ : z_;
      views.outputs.push_back(buffer.view(Dtype::I32, layout.shape));
      pointers.push_back(buffer.data());
    }
  }

  bool hold_the_result() const { return holds(y_, expected_y_) && holds(z_, expected_z_); }

  OperandSet views;
  std::vector<Argument> arguments;
  std::vector<void*> pointers;
  bool check_fails = false;

 private:
  static bool holds(const Buffer& buffer, const Ints& expected) {
    Ints actual(expected.size());
    buffer.download(actual.data(), buffer.size());
    return actual == expected;
  }

  Buffer t_, x_, y_, z_;
  Ints expected_y_, expected_z_;
};

/// Each applies the operation to two sets of operands with the same layout.
struct Way {
  const char* name;
  void (*run)(const Context&, const Elementwise&, const Arrays&, const Arrays&);
};

void run_twice(const Context& context, const Elementwise& operation, const Arrays& a,
               const Arrays& b) {
  for (const Arrays* set : {&a, &b}) context.run(operation, set->views.inputs, set->views.outputs);
}

void run_prepared(const Context& context, const Elementwise& operation, const Arrays& a,
                  const Arrays& b) {
  const Prepared call = context.prepare(operation, a.views.inputs, a.views.outputs);
  for (const Arrays* set : {&b, &a}) context.run(call, set->arguments, set->pointers);
}

/// Flat sets go to the multi-tensor family.
void run_many(const Context& context, const Elementwise& operation, const Arrays& a,
              const Arrays& b) {
  context.run_many(operation, {a.views, b.views});
}

template <auto Run>
void in_a_batch(const Context& context, const Elementwise& operation, const Arrays& a,
                const Arrays& b) {
  context.run(context.record([&](const Context& recorder) { Run(recorder, operation, a, b); }));
}

constexpr std::array kWays{Way{"run", run_twice},
                           Way{"prepared", run_prepared},
                           Way{"run_many", run_many},
                           Way{"run in a batch", in_a_batch<run_twice>},
                           Way{"prepared in a batch", in_a_batch<run_prepared>},
                           Way{"run_many in a batch", in_a_batch<run_many>}};

bool a_check_has_failed(const Context& context) {
  try {
    context.synchronize();
    return false;
  } catch (const CheckFailed&) {
    return true;
  }
}

class Features : public ContextTest,
                 public ::testing::WithParamInterface<std::tuple<Device, Feature>> {
 protected:
  void SetUp() override { open(std::get<Device>(GetParam())); }

  /// The device's, or for the host device what `otherwise` says.
  runtime::Target target(runtime::Target otherwise = runtime::Target::host()) {
    return device().is_cuda() ? runtime::Target::sm(context().properties().architecture)
                              : otherwise;
  }

  /// Checks every layout in every way. The layouts are the same each time.
  Counters run_all(const Engine& engine, bool own_kernels = false) {
    const char* const seed = std::getenv("KGEN_TEST_FIRST_SEED");
    Random random(seed != nullptr ? std::stoul(seed) : 0);
    const Context runner(engine, device());
    for (const Layout& layout : layouts(random)) {
      for (const Way& way : kWays) {
        SCOPED_TRACE(fmt::format("{}, {}", layout.family, way.name));
        const Arrays a(runner, feature_, layout, random);
        const Arrays b(runner, feature_, layout, random);
        way.run(runner, operation_, a, b);
        EXPECT_EQ(a_check_has_failed(runner), a.check_fails || b.check_fails);
        EXPECT_TRUE(a.hold_the_result() && b.hold_the_result());
        if (own_kernels && &way == kWays.data()) {
          const Inspection plan(engine, operation_, a.views.inputs, a.views.outputs,
                                {target().name()});
          EXPECT_EQ(Json::parse(plan.explain_json())["shape"], !feature_.axis       ? layout.family
                                                               : feature_.axis == 1 ? "rows"
                                                                                    : "columns");
        }
      }
    }
    return engine.counters();
  }

  /// An engine that may not compile, and has only the general kernels of the recorded calls.
  Engine general_only() {
    Engine engine({.cache_dir = scratch_ / "general",
                   .compile = CompilePolicy::Deny,
                   .log_level = LogLevel::Off});
    runtime::KernelList list(runtime::KernelList::Generals::With);
    runtime::CallReader calls(record_);
    while (const auto entry = calls.manifest().next()) list.add(*entry);
    // The first is the call's own. The others would copy an overlapping input.
    const std::size_t general = list.kernels().front().fallback.value();
    runtime::EngineCore::of(engine)->build(list.request(general), target());
    return engine;
  }

  /// An engine with no compiler, which has preloaded a bundle of the recorded calls.
  Engine bundled() {
    const std::string bundle = scratch_ / "calls.kgb";
    const std::string arch = target(runtime::Target::sm(90)).name();
    const ScopedVariable cache("KGEN_CACHE_DIR", cache_.c_str());
    const std::string kgen = build_folder() / "bin/kgen";
    EXPECT_EQ(Child::running({kgen, "warm", record_, "--arch", arch, "--bundle", bundle, "--json"})
                  .wait(),
              0);
    Engine engine({.cache_dir = "off", .compile = CompilePolicy::Deny, .nvrtc = scratch_ / "none"});
    engine.preload(bundle, arch);
    return engine;
  }

  const Feature& feature_ = std::get<Feature>(GetParam());
  const Elementwise made_{feature_.expression, feature_.inputs, feature_.outputs, feature_.options};
  const Elementwise operation_ = feature_.axis ? made_.over({*feature_.axis}) : made_;
  const Scratch scratch_;
  const std::string record_ = scratch_ / "calls.jsonl";
  const std::string cache_ = build_folder() / "test-cache";
};

INSTANTIATE_TEST_SUITE_P(Devices, Features,
                         ::testing::Combine(::testing::Values(Device::host(), Device::cuda(0)),
                                            ::testing::ValuesIn(features())),
                         [](const auto& test) {
                           return ::testing::PrintToString(std::get<Device>(test.param)) + "_" +
                                  std::get<Feature>(test.param).name;
                         });

TEST_P(Features, WorkInEveryFamilyAndWay) {
  EXPECT_EQ(
      run_all(Engine({.cache_dir = cache_, .record = record_}), /*own_kernels=*/true).fallbacks,
      0U);
  {
    SCOPED_TRACE("on the general kernel");
    EXPECT_EQ(run_all(general_only()).fallbacks, kWays.size() * 3 * 2);
  }
  SCOPED_TRACE("from a bundle");
  const Engine engine = bundled();
  // Three families and the general kernel. Two layouts of a reduction may share a kernel.
  EXPECT_GE(engine.counters().bundle_hits, feature_.axis ? 3U : 4U);
  // A bundle holds no code for the host device.
  if (device().is_cuda()) {
    EXPECT_EQ(run_all(engine).fallbacks, 0U);
  }
}

}  // namespace
}  // namespace kgen::test
