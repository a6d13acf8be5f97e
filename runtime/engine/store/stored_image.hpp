// How images become cache entries.
//
//     payload = name target compiler call resources ptx binary     a number for the target, else
//     texts
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cache/entry.hpp"
#include "runtime/device/compiler.hpp"

namespace kgen::runtime {

/// The compiler's version is not in the key but is the entry's producer, so that it can be waived.
cache::Key make_key(const codegen::Program& program, Target target, const Compiler& compiler);

struct StoredImage {
  Image image;
  std::string call;  ///< The manifest line of a call that needs the image.
};

std::string encode_payload(const Image& image, std::string_view call);
std::optional<StoredImage> decode_payload(std::string_view payload);

}  // namespace kgen::runtime
