// Random gathers and scatters against plain loops, between guard bytes. KGEN_TEST_FIRST_SEED and
// KGEN_TEST_SEEDS choose the cases.
#include <fmt/format.h>

#include <map>

#include "codegen/manifest/manifest.hpp"
#include "tests/end_to_end/reductions/fixture.hpp"
#include "tests/support/general_only.hpp"

namespace kgen::test {
namespace {

enum class Kind { Gather, Assign, Add, Sum };

/// A call on the table `t`, its subscripts `i` and perhaps `j`, and an ordinary input `x`.
class RandomCall {
 public:
  explicit RandomCall(unsigned seed) : random_(seed), kind_(static_cast<Kind>(seed % 4)) {
    choose_shapes();
    dtype_ = pick({Dtype::I8, Dtype::U16, Dtype::I32, Dtype::I64, Dtype::F8E4M3, Dtype::F16,
                   Dtype::BF16, Dtype::F32, Dtype::F32, Dtype::F64});
    const bool writes = kind_ == Kind::Assign || kind_ == Kind::Add;
    Shape table_shape = bounds_;
    table_shape.insert(table_shape.end(), part_.begin(), part_.end());
    const std::string table =
        operand(bounds_.size() == 1 ? "t[]" : "t[][]", dtype_, table_shape, bounds_.size());

    codegen::CallText text;
    text.options.exact = one_in(8);
    text.inputs.push_back(operand("x", dtype_, shape_, 0, /*may_transpose=*/true));
    const bool follows_rows = !one_in(4);
    for (std::size_t n = 0; n < bounds_.size(); ++n) {
      Shape shape = shape_;
      for (std::int64_t& extent : shape) extent = one_in(5) ? 1 : extent;
      if (follows_rows && !part_.empty()) shape.back() = 1;
      const Dtype dtype = pick({Dtype::I8, Dtype::U8, Dtype::I16, Dtype::U16, Dtype::I32,
                                Dtype::U32, Dtype::I64, Dtype::U64});
      text.inputs.push_back(operand(n == 0 ? "i" : "j", dtype, shape));
    }
    (writes ? text.outputs : text.inputs).push_back(table);

    const char* const element = bounds_.size() == 1 ? "t[i]" : "t[i][j]";
    if (kind_ == Kind::Sum) {
      axis_ = random_() % shape_.size();
      text.axes = {static_cast<int>(axis_)};
      Shape reduced = shape_;
      reduced[axis_] = 1;
      text.outputs.push_back(operand("y", Dtype::F32, reduced));
    } else if (!writes) {
      text.outputs.push_back(operand("y", dtype_, shape_));
    }
    constexpr std::array kForms{"y = {} + x", "{} = x", "{} += x", "y = sum({} * x)"};
    text.operation = fmt::format(fmt::runtime(kForms[seed % 4]), element);
    call.emplace(codegen::parse_call(text));
  }

  /// Small integers, whose sums are the same in any order and any dtype. Some subscripts may be
  /// bad.
  Arrays arrays() {
    Arrays made(*call);
    const bool is_narrow = size_of(dtype_) <= 2 && kind_of(dtype_) == DtypeKind::Float;
    const bool has_bad = one_in(3);
    for (std::size_t n = 0; n < made.size(); ++n) {
      const codegen::OperandSpec& spec =
          n < call->inputs.size() ? call->inputs[n] : call->outputs[0];
      const bool is_subscript = n >= 1 && n <= bounds_.size();
      for_each_position(spec.shape, [&](const Shape& at) {
        if (!is_subscript) return made[n].set(at, random_() % (is_narrow && n == 0 ? 2 : 8));
        const std::int64_t bound = bounds_[n - 1];
        const std::int64_t bad =
            pick<std::int64_t>({-1, bound, 127, INT64_MIN, INT64_MAX, 1L << 32});
        made[n].set(at,
                    bound == 0 || (has_bad && one_in(9)) ? bad : std::int64_t(random_() % bound));
      });
    }
    return made;
  }

  /// Works the call out on `arrays`, and returns whether a subscript is bad. Where several writes
  /// meet, any may win, so one that `actual` agrees with does.
  bool compute(Arrays& arrays, const Arrays& actual) const {
    const std::size_t table = bounds_.size() + 1;
    std::map<Shape, float> sums;
    std::vector<std::pair<Shape, float>> writes;
    bool failed = false;
    for_each_position(shape_, [&](const Shape& at) {
      Shape element;
      bool valid = true;
      for (std::size_t n = 0; n < bounds_.size(); ++n) {
        const float subscript = arrays[n + 1].get(at);
        valid &= subscript >= 0 && subscript < static_cast<float>(bounds_[n]);
        element.push_back(valid ? static_cast<std::int64_t>(subscript) : 0);
      }
      element.insert(element.end(), at.end() - std::ssize(part_), at.end());
      failed |= !valid;
      const float x = arrays[0].get(at);
      const float old = valid ? arrays[table].get(element) : 0;
      Shape row = at;
      row[axis_] = 0;
      if (kind_ == Kind::Gather) arrays.back().set(at, old + x);
      if (kind_ == Kind::Sum) arrays.back().set(row, sums[row] += old * x);
      if (kind_ == Kind::Add && valid)
        arrays[table].set(element, static_cast<std::int64_t>(old + x));
      if (kind_ == Kind::Assign && valid)
        arrays[table].set(element, writes.emplace_back(element, x).second);
    });
    for (const auto& [element, value] : writes) {
      if (actual[table].get(element) == value) arrays[table].set(element, value);
    }
    return failed;
  }

  std::optional<codegen::CallSpec> call;

 private:
  bool one_in(unsigned n) { return random_() % n == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  template <class Visit>
  static void for_each_position(const Shape& shape, Visit visit) {
    if (std::count(shape.begin(), shape.end(), 0) != 0) return;
    Shape at(shape.size());
    for (std::size_t axis = 1; axis != 0;) {
      visit(at);
      for (axis = shape.size(); axis > 0 && ++at[axis - 1] == shape[axis - 1]; --axis)
        at[axis - 1] = 0;
    }
  }

  void choose_shapes() {
    shape_ = {pick<std::int64_t>({1, 3, 8, 16, 20, 32, 37, 48, 64, 520, 531})};
    for (auto more = random_() % 3; more > 0; --more) {
      const bool has_room = shape_.size() == 1 && shape_[0] <= 64;
      shape_.insert(shape_.begin(),
                    has_room ? pick<std::int64_t>({1, 5, 17, 40}) : 1 + random_() % 3);
    }
    part_.assign(
        shape_.begin() + (one_in(2) && shape_.size() > 1 ? std::ssize(shape_) - 1
                                                         : random_() % (shape_.size() + 1)),
        shape_.end());
    for (std::int64_t& extent : part_) extent = one_in(8) ? 1 : extent;
    bounds_.resize(one_in(3) ? 2 : 1);
    for (std::int64_t& bound : bounds_) bound = one_in(16) ? 0 : 1 + random_() % 7;
  }

  /// Half are dense and aligned. The others have gaps, reversed axes, another order or an offset.
  std::string operand(const char* name, Dtype dtype, const Shape& shape, std::size_t subscripts = 0,
                      bool may_transpose = false) {
    const bool is_plain = one_in(2);
    std::vector<std::size_t> order(shape.size());
    std::iota(order.rbegin(), order.rend(), 0);
    if (may_transpose ? one_in(3) : !is_plain && one_in(4))
      std::reverse(order.begin(), order.end());
    Shape strides(shape.size());
    std::int64_t stride = !is_plain && one_in(8) ? 2 : 1;
    std::int64_t offset = !is_plain && one_in(3) ? random_() % 9 : 0;
    for (const std::size_t axis : order) {
      const bool is_reversed = !is_plain && one_in(subscripts != 0 ? 3 : 6);
      strides[axis] = is_reversed ? -stride : stride;
      if (is_reversed) offset += stride * std::max<std::int64_t>(shape[axis] - 1, 0);
      stride *= std::max<std::int64_t>(shape[axis], 1);
      if (!is_plain && one_in(3)) stride += one_in(2) ? 1 : 16 - stride % 16;
    }
    return fmt::format("{}={}[{}]:[{}]+{}", name, name_of(dtype), fmt::join(shape, ","),
                       fmt::join(strides, ","), offset);
  }

  std::mt19937 random_;
  Kind kind_;
  Dtype dtype_{};
  Shape shape_;
  Shape part_;    // The table's axes that are not subscripted.
  Shape bounds_;  // The others.
  std::size_t axis_ = 0;
};

unsigned seed_setting(const char* name, unsigned otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? static_cast<unsigned>(std::stoul(text)) : otherwise;
}

void check_random_call(const Context& context, RandomCall& random) {
  Arrays expected = random.arrays();
  std::string report;
  const Arrays actual = expected.after(context, [&](const codegen::OwnedOperands& bound) {
    try {
      context.run(random.call->operation, bound.inputs, bound.outputs);
      context.synchronize();
    } catch (const CheckFailed& failure) {
      report = failure.what();
    }
  });
  const bool fails = random.compute(expected, actual);
  EXPECT_TRUE(expected.equal(actual));
  EXPECT_EQ(report.find("a subscript of t was out of range") != std::string::npos, fails) << report;
}

class RandomSubscripts : public DeviceTest {};
KGEN_ON_EACH_DEVICE(RandomSubscripts);

TEST_P(RandomSubscripts, MatchPlainLoops) {
  const unsigned first = seed_setting("KGEN_TEST_FIRST_SEED", 0);
  for (unsigned seed = first; seed < first + seed_setting("KGEN_TEST_SEEDS", 60); ++seed) {
    RandomCall random(seed);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, codegen::format_manifest_line({*random.call})));
    check_random_call(context(), random);
    if (seed % 7 != 0) continue;
    SCOPED_TRACE("on the general kernel");
    const GeneralOnly general(context(), *random.call);
    check_random_call(general.context(), random);
    EXPECT_EQ(general.launches(), 1U);
  }
}

}  // namespace
}  // namespace kgen::test
