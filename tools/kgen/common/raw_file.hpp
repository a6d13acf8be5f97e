// Operands' storage as files of raw bytes.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kgen::cli {

/// Reads a file or a pipe, stopping soon after `limit` bytes. Throws InvalidArgument.
std::string read_raw_file(const std::string& path, std::size_t limit);

/// A file that gets all of its new contents or none. Making one checks that it can be written, and
/// throws InvalidArgument if not. Pipes and devices are written in place.
class RawOutput {
 public:
  explicit RawOutput(const std::string& path);
  RawOutput(const RawOutput&) = delete;
  RawOutput& operator=(const RawOutput&) = delete;
  ~RawOutput();

  void write(std::string_view bytes);
  void publish();

 private:
  std::string path_;
  std::string temporary_;  // Empty when writing in place, and once published.
  int descriptor_ = -1;
};

}  // namespace kgen::cli
