// Seeded random calls. KGEN_TEST_SEEDS sets how many, and KGEN_TEST_FIRST_SEED where they start.
#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>

#include "tests/end_to_end/layouts/reference.hpp"
#include "tests/support/devices.hpp"

namespace kgen::test {
namespace {

class CaseMaker {
 public:
  explicit CaseMaker(std::uint64_t seed) : random_(seed) {}

  Case make() {
    Case test;
    test.job =
        pick({Job::Copy, Job::Copy, Job::Copy, Job::Mix, Job::Mix, Job::Sometimes, Job::Placed});
    test.exact = one_in(10);
    tidy_ = one_in(2);
    make_shape(one_in(3) ? 600'000 : 40'000);
    order_.resize(shape_.size());
    std::iota(order_.rbegin(), order_.rend(), 0);
    if (one_in(4)) shuffle(order_);

    const bool copies = test.job == Job::Copy;
    dtype_ =
        pick({Dtype::U8, Dtype::U8, Dtype::U16, Dtype::U16, Dtype::U32, Dtype::U32, Dtype::U64});
    if (copies && one_in(12)) dtype_ = Dtype::C128;
    test.outputs.push_back(view(dtype_, order_, false));
    if (!copies && one_in(3)) test.outputs.push_back(view(other_dtype(), other_order(), false));
    for (int i = copies ? 1 : pick({0, 1, 1, 2, 2, 2, 3, 3, 6}); i > 0; --i) {
      test.inputs.push_back(view(copies ? dtype_ : other_dtype(), other_order(), one_in(4)));
      if (!copies && one_in(10)) make_scalar(test.inputs.back());
    }
    return test;
  }

  /// A call with outputs in several orders. Many are large, which has rules of its own.
  Case make_with_many_outputs() {
    Case test = make();
    if (test.job == Job::Copy) {
      test = {pick({Job::Mix, Job::Sometimes, Job::Placed}), {}, {}};
      make_shape(600'000);
      order_.resize(shape_.size());
      std::iota(order_.rbegin(), order_.rend(), 0);
      dtype_ = pick({Dtype::U8, Dtype::U16, Dtype::U32});
      test.inputs.push_back(view(other_dtype(), order_, false));
      test.outputs.push_back(view(dtype_, order_, false));
    }
    shuffle(order_);
    test.outputs.push_back(view(other_dtype(), order_, false));
    if (one_in(2)) std::swap(test.outputs.front(), test.outputs.back());
    return test;
  }

 private:
  using Order = std::vector<std::size_t>;  // Fastest axis first.

  // Not the standard distributions, whose results differ between libraries.
  std::size_t below(std::size_t n) { return random_() % n; }
  bool one_in(std::size_t n) { return below(n) == 0; }
  bool untidy(std::size_t n) { return !tidy_ && one_in(n); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  void shuffle(Order& order) {
    for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[below(i)]);
  }

  void make_shape(std::int64_t most) {
    shape_.resize(pick({1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6}));
    std::int64_t count = 1;
    for (std::int64_t& extent : shape_) {
      extent = one_in(3) ? pick({1, 2, 2, 3, 3, 4, 5, 7})
                         : pick({8, 12, 14, 16, 17, 31, 32, 48, 49, 64, 96, 100, 129, 256, 333});
      count *= extent = std::min(extent, std::max<std::int64_t>(most / count, 1));
    }
    // One axis takes up the room that is left.
    if (!one_in(4)) shape_[below(shape_.size())] *= std::max<std::int64_t>(most / count, 1);
  }

  Dtype other_dtype() {
    return one_in(2) ? dtype_ : pick({Dtype::U8, Dtype::U16, Dtype::U32, Dtype::U64});
  }

  Order other_order() {
    Order order = order_;
    if (one_in(3)) return order;
    if (one_in(2)) {
      shuffle(order);
    } else {
      const std::size_t first = below(order.size());
      std::swap(order[first], order[below(order.size())]);
    }
    return order;
  }

  codegen::OperandSpec view(Dtype dtype, const Order& order, bool broadcast) {
    codegen::OperandSpec spec;
    spec.dtype = dtype;
    spec.shape = shape_;
    spec.strides.resize(shape_.size());
    spec.offset = untidy(3) ? static_cast<std::int64_t>(below(16)) : 0;
    std::int64_t stride = untidy(10) ? 2 : 1;
    for (const std::size_t axis : order) {
      if (broadcast && one_in(2)) {
        if (one_in(2)) spec.shape[axis] = 1;
        continue;
      }
      const bool flipped = untidy(7);
      spec.strides[axis] = flipped ? -stride : stride;
      if (flipped) spec.offset += stride * (shape_[axis] - 1);
      stride *= shape_[axis];
      if (untidy(4)) stride = one_in(2) ? (stride + 15) / 16 * 16 : stride + pick({1, 2, 3});
    }
    return spec;
  }

  void make_scalar(codegen::OperandSpec& spec) {
    const std::uint64_t bits = random_();
    spec.scalar = Scalar(spec.dtype, &bits);
  }

  std::mt19937_64 random_;
  Shape shape_;
  Order order_;
  Dtype dtype_ = Dtype::U8;
  bool tidy_ = false;  // No offsets, gaps or reversals: what the widest accesses need.
};

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

class RandomLayouts : public DeviceTest {
 protected:
  void check_seeds(Case (CaseMaker::*make)(), std::uint64_t on_host) {
    const std::uint64_t first = setting("KGEN_TEST_FIRST_SEED", 0);
    const std::uint64_t count = setting("KGEN_TEST_SEEDS", device().is_cuda() ? 200 : on_host);
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
      CaseMaker maker(seed);
      EXPECT_TRUE(runs_correctly(context(), (maker.*make)())) << "seed " << seed;
    }
  }
};
KGEN_ON_EACH_DEVICE(RandomLayouts);

TEST_P(RandomLayouts, MatchPlainLoops) {
  check_seeds(&CaseMaker::make, 40);
}

TEST_P(RandomLayouts, WithOutputsInSeveralOrders) {
  check_seeds(&CaseMaker::make_with_many_outputs, 12);
}

}  // namespace
}  // namespace kgen::test
