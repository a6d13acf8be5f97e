#include "tools/kgen/common/raw_data.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "cache/bundle.hpp"
#include "codegen/manifest/manifest.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::cli {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::string_view kZipMagic = "PK\3\4";  // Of .npz and .pt files.

/// The extension, if it is that of a format which puts a header before the elements.
std::string_view format_named_by(const std::string& path) {
  const std::string name = lower_case(path);
  for (const std::string_view extension :
       {".npy", ".npz", ".pt", ".pth", ".safetensors", ".h5", ".pkl"}) {
    if (name.ends_with(extension)) return extension;
  }
  return {};
}

/// Stops soon after `limit` bytes.
std::string read_up_to(const std::string& path, std::size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  for (std::array<char, 1 << 16> block{}; file && bytes.size() <= limit;) {
    file.read(block.data(), block.size());
    bytes.append(block.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (!file && !file.eof())
    fail("cannot read {}: {}", path, std::generic_category().message(errno));
  return bytes;
}

/// Whether one of the first few entries is a good one.
bool is_manifest(const std::string& start) {
  std::istringstream stream(start);
  codegen::ManifestReader reader(stream, "");
  for (int bad = 0; bad < 8; ++bad) {
    try {
      return reader.next().has_value();
    } catch (const Error&) {
      continue;
    }
  }
  return false;
}

}  // namespace

std::string load_storage(const codegen::OperandSpec& operand, std::size_t needed,
                         const std::string& path) {
  const View view(nullptr, operand.dtype, operand.shape, operand.strides, Device::host());
  const bool dense = needed == static_cast<std::size_t>(view.size()) * size_of(operand.dtype);
  const std::size_t limit = dense ? needed : 2 * needed + (std::size_t{1} << 26);
  std::string bytes = read_up_to(path, limit);

  // A file of just the right size has no room for a header, whatever its name.
  std::string_view format = bytes.starts_with(kNpyMagic) ? ".npy" : "";
  if (format.empty() && bytes.size() != needed) {
    format = format_named_by(path);
    if (format.empty() && bytes.starts_with(kZipMagic)) format = ".zip";
  }
  if (!format.empty()) {
    fail("--load reads raw bytes, and {} is a {} file; write the array with NumPy's tofile", path,
         format);
  }
  if (bytes.size() < needed || bytes.size() > limit) {
    fail("--load: the storage of {} is {} bytes, but {} has {}", codegen::format_operand(operand),
         needed, path, bytes.size() < needed ? std::to_string(bytes.size()) : "more");
  }
  return bytes;
}

void check_save_path(const std::string& path) {
  if (const std::string_view format = format_named_by(path); !format.empty()) {
    fail(
        "--save writes raw bytes, not a {} file; give {} another name, such as .bin, and read it "
        "with NumPy's fromfile",
        format, path);
  }
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return;
  const auto refuse = [&path](const char* what) {
    fail("--save would replace {}, which is {}", path, what);
  };
  if (access(path.c_str(), W_OK) != 0) refuse("read-only");
  if (cache::Bundle::is_bundle(path)) refuse("a bundle");
  const std::string start = read_up_to(path, 0);
  if (start.starts_with(kNpyMagic)) refuse("a .npy file");
  if (is_manifest(start)) refuse("a manifest");
}

}  // namespace kgen::cli
