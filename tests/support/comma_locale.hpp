#pragma once

#include <clocale>
#include <locale>
#include <string>

#include "tests/support/child.hpp"
#include "tests/support/scratch.hpp"

namespace kgen::test {

/// For a scope, both C and C++ write 1234.5 as in Germany.
class CommaLocale {
 public:
  CommaLocale() {
    Child::running({"localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder_ / "de_DE"}).wait();
    std::locale::global({std::locale::classic(), new Commas});
    std::setlocale(LC_ALL, "de_DE");
  }
  CommaLocale(const CommaLocale&) = delete;
  CommaLocale& operator=(const CommaLocale&) = delete;
  ~CommaLocale() { std::locale::global(before_); }

  /// False if the machine has no definition of that locale.
  static bool is_in_force() { return *std::localeconv()->decimal_point == ','; }

 private:
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };

  std::locale before_;
  Scratch folder_;
  ScopedVariable path_{"LOCPATH", folder_.path().c_str()};
};

}  // namespace kgen::test
