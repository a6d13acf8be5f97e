// A kernel's one parameter. The planner adds named fields, and that one list gives both the bytes
// that are passed and the struct that the source declares. Templates read the fields by name.
#pragma once

#include <bit>
#include <span>

#include "codegen/plan/layout.hpp"
#include "support/small_vector.hpp"

namespace kgen::codegen {

/// `n / divisor` is `(mul_high(n, multiplier) + n) >> shift` for each `n` whose top bit is clear
/// (Granlund and Montgomery, "Division by Invariant Integers using Multiplication").
struct Divider {
  std::uint64_t multiplier;
  std::uint64_t shift;
};

inline Divider make_divider(std::uint64_t divisor, bool index64) noexcept {
  const auto shift = static_cast<std::uint64_t>(std::bit_width(divisor - 1));
  const std::uint64_t excess = (std::uint64_t{1} << shift) - divisor;
  if (excess == 0) return {0, shift};
  if (!index64) return {(excess << 32) / divisor + 1, shift};
  return {static_cast<std::uint64_t>((static_cast<__uint128_t>(excess) << 64) / divisor) + 1,
          shift};
}

/// A failing `kgen_check` stores the operation's number at `flag`, which the device can write.
struct CheckReport {
  /// A subscript that is out of range adds its operand's number plus 1, shifted by this.
  static constexpr int kOperandShift = 24;

  std::uint32_t* flag;
  std::uint32_t operation;
};

enum class FieldType : std::uint8_t {
  Pointer,
  Scalar,
  CheckReport,
  U64,
  Set,       ///< An array of structs, whose fields are all those that follow.
  Geometry,  ///< A struct, likewise. Only the types below may follow.
  Index,
  Divider,
  Affine,
};

struct Field {
  static constexpr std::uint8_t kNoOperand = 0xff;

  const char* name;  ///< If the field belongs to an operand, it follows that operand's name.
  std::uint32_t offset;
  FieldType type;
  std::uint8_t operand;
  std::uint8_t length;  ///< An Affine's rank; else an array's length, or 0 if it is none.
};

/// Write an operand into its words, and return the next operand's. Operands lie in order from the
/// first word, so a copy of the arguments can be given others without the list of fields.
inline std::uint64_t* put_operand(std::uint64_t* word, const void* pointer) noexcept {
  *word = reinterpret_cast<std::uintptr_t>(pointer);
  return word + 1;
}
inline std::uint64_t* put_operand(std::uint64_t* word, const Scalar& scalar) noexcept {
  std::memcpy(word++, scalar.bits().data(), sizeof *word);
  if (scalar.dtype() == Dtype::C128) std::memcpy(word++, &scalar.bits()[8], sizeof *word);
  return word;
}
void set_operands(std::uint64_t* words, Operands operands) noexcept;

class Arguments {
 public:
  std::span<std::uint64_t> words() noexcept { return {words_.begin(), words_.size()}; }
  std::span<const std::uint64_t> words() const noexcept { return {words_.begin(), words_.size()}; }
  std::span<const Field> fields() const noexcept { return {fields_.begin(), fields_.size()}; }

  /// The words of the Geometry: extents, strides and whatever else depends on them alone.
  std::span<const std::uint64_t> geometry() const noexcept { return words().subspan(geometry_); }

  /// The field with that name that belongs to no operand. There must be one.
  const Field& field(std::string_view name) const noexcept {
    return *std::find_if(fields_.begin(), fields_.end(),
                         [name](const Field& f) { return f.name == name; });
  }

  /// The value of such a field of the Geometry, or of the `i`th number in it.
  std::uint64_t value_of(const Field& field, std::size_t i = 0) const noexcept {
    std::uint64_t value = 0;
    const std::size_t bytes = index64_ ? 8 : 4;
    std::memcpy(&value, std::as_bytes(words()).data() + field.offset + i * bytes, bytes);
    return value;
  }

  /// Starts a field, whose values `put` and `put_divider` then append.
  void declare(FieldType type, const char* name, std::size_t length = 0,
               std::size_t operand = Field::kNoOperand) {
    const auto offset = static_cast<std::uint32_t>(8 * words_.size() - (half_full_ ? 4 : 0));
    fields_.push_back({name, offset, type, static_cast<std::uint8_t>(operand),
                       static_cast<std::uint8_t>(length)});
  }

  /// Appends 64 bits or, inside the Geometry, as many as an index has.
  void put(std::uint64_t value) {
    if (half_full_) {
      words_.end()[-1] |= value << 32;
      half_full_ = false;
    } else {
      words_.push_back(index64_ ? value : static_cast<std::uint32_t>(value));
      half_full_ = !index64_;
    }
  }
  void put_divider(std::uint64_t divisor) {
    const Divider divider = make_divider(divisor, index64_);
    put(divider.multiplier);
    put(divider.shift);
  }

  /// Appends whole words, outside the Geometry.
  void put_words(std::span<const std::uint64_t> words) {
    words_.resize(words_.size() + words.size());
    std::copy_backward(words.begin(), words.end(), words_.end());
  }

  void add_operand(const View& view, std::size_t i) {
    declare(FieldType::Pointer, "data", 0, i);
    words_.push_back(reinterpret_cast<std::uintptr_t>(view.data()));
  }
  void add_operand(const Scalar& scalar, std::size_t i);
  void add_operand(const Input& input, std::size_t i) {
    input.view() != nullptr ? add_operand(*input.view(), i) : add_operand(*input.scalar(), i);
  }
  void add_check_report();
  void begin_geometry(bool index64);

  void add_index(const char* name, std::uint64_t value, std::size_t operand = Field::kNoOperand) {
    declare(FieldType::Index, name, 0, operand);
    put(value);
  }
  void add_divider(const char* name, std::uint64_t divisor) {
    declare(FieldType::Divider, name);
    put_divider(divisor);
  }

  /// Arrays with room for at least `capacity` values. An empty one adds no field.
  void add_indices(const char* name, std::span<const std::int64_t> values, std::size_t capacity = 0,
                   std::size_t operand = Field::kNoOperand);
  void add_dividers(const char* name, std::span<const std::int64_t> divisors,
                    std::size_t capacity = 0);

  /// What an Affine needs to know of the Points that it will be given.
  struct PointFormat {
    std::size_t rank;            ///< At least the layout's.
    std::uint32_t restarts = 1;  ///< A bit for each axis at which the quotients restart.
  };

  /// The offset map of one of the layout's operands.
  void add_map(const Layout& layout, std::size_t operand, PointFormat point) {
    declare(FieldType::Affine, "map", point.rank, operand);
    put_affine(layout, layout.operands[operand], layout.operands[operand].origin, point);
  }

  /// A map to the primary operand's address in elements, modulo `alignment`.
  void add_address_map(const Layout& layout, int alignment, PointFormat point) {
    const OperandLayout& output = layout.primary();
    declare(FieldType::Affine, "address", point.rank);
    put_affine(layout, output, output.address & (alignment - 1), point);
  }

  /// Must be called before the launch of an operation that can fail.
  void set_check_report(CheckReport report) noexcept;

 private:
  void put_affine(const Layout& layout, const OperandLayout& operand, std::int64_t origin,
                  PointFormat point);

  SmallVector<std::uint64_t, 256> words_;
  SmallVector<Field, 64> fields_;
  std::size_t report_ = 0;  // Where each starts, in words.
  std::size_t geometry_ = 0;
  bool index64_ = true;
  bool half_full_ = false;  // The last word holds one 32-bit index, and has room for another.
};

}  // namespace kgen::codegen
