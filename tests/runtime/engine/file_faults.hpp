#pragma once

#include <functional>
#include <string_view>

namespace kgen::test {

/// Makes the library's file calls on this thread fail while it lives.
class FileFaults {
 public:
  /// Is given the name of each call, and returns the errno to fail it with, or 0. An `open` that
  /// may create is named "create". A `pwrite` that is to fail gets to write its first 100 bytes.
  using Rule = std::function<int(std::string_view call)>;

  explicit FileFaults(Rule rule);
  FileFaults(const FileFaults&) = delete;
  FileFaults& operator=(const FileFaults&) = delete;
  ~FileFaults();

 private:
  Rule rule_;
};

}  // namespace kgen::test
