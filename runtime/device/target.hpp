#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace kgen::runtime {

/// What code is compiled for: the host device, or a GPU architecture.
class Target {
 public:
  static constexpr Target host() noexcept { return Target(0); }
  /// Ten times the major compute capability plus the minor, such as 90.
  static constexpr Target sm(int number) noexcept { return Target(number); }

  /// Reads "host", "sm_90", "compute_90", "90", "9.0", "9.0+PTX" or "90-real". Throws
  /// InvalidArgument.
  static Target parse(std::string_view text);

  constexpr bool is_host() const noexcept { return number_ == 0; }
  constexpr int number() const noexcept { return number_; }

  /// The host device emulates them.
  constexpr bool has_clusters() const noexcept { return is_host() || number_ >= 90; }

  /// Whether a GPU of this architecture can load a cubin that was built for `other`.
  constexpr bool runs_binary_of(Target other) const noexcept {
    if (other.is_tegra()) return *this == other;
    return number_ / 10 == other.number_ / 10 && number_ >= other.number_;
  }

  /// Tegra's cubins are outside CUDA's binary compatibility: no later GPU loads them.
  constexpr bool is_tegra() const noexcept {
    return number_ == 53 || number_ == 62 || number_ == 72 || number_ == 87 || number_ == 101 ||
           number_ == 110;
  }

  /// "host" or "sm_90".
  std::string name() const;

  friend constexpr auto operator<=>(Target, Target) = default;

 private:
  constexpr explicit Target(int number) noexcept : number_(number) {}

  int number_;
};

}  // namespace kgen::runtime
