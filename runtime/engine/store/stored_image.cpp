#include "runtime/engine/store/stored_image.hpp"

#include <fmt/core.h>

#include "cache/bytes.hpp"

namespace kgen::runtime {

cache::Key make_key(const codegen::Program& program, Target target, const Compiler& compiler) {
  // With the version in the key, releases that differ in format share a directory in peace.
  return cache::Key(fmt::format("format {}\ntarget {}\noptions {}\n{}", cache::kEntryVersion,
                                target.name(), compiler.options(program), program.descriptor));
}

std::string encode_payload(const Image& image, std::string_view call) {
  std::string payload;
  cache::put_text(payload, image.name);
  cache::put_number(payload, static_cast<std::uint64_t>(image.target.number()));
  cache::put_text(payload, image.compiler);
  cache::put_text(payload, call);
  cache::put_text(payload, image.resources);
  cache::put_text(payload, image.ptx);
  cache::put_text(payload, image.binary);
  return payload;
}

std::optional<StoredImage> decode_payload(std::string_view payload) {
  cache::ByteReader reader(payload);
  StoredImage stored;
  stored.image.name = reader.text();
  stored.image.target = Target::sm(static_cast<int>(reader.number()));
  stored.image.compiler = reader.text();
  stored.call = reader.text();
  stored.image.resources = reader.text();
  stored.image.ptx = reader.text();
  stored.image.binary = reader.text();
  if (!reader.finished()) return std::nullopt;
  return stored;
}

}  // namespace kgen::runtime
