#include "cache/bundle.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cache/bytes.hpp"
#include "support/fail.hpp"
#include "support/os/signal_shield.hpp"

namespace kgen::cache {
namespace {

constexpr std::string_view kBundleMagic = "kgen.bun";
constexpr std::size_t kBundleHeaderBytes = kBundleMagic.size() + 2 * kNumberBytes + kDigestBytes;
constexpr std::size_t kIndexEntryBytes = kDigestBytes + 2 * kNumberBytes;

bool by_digest(const IndexEntry& a, const IndexEntry& b) {
  return a.digest < b.digest;
}

const std::string& require_regular(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::exists(fs::symlink_status(path, error)) && !fs::is_regular_file(path, error)) {
    fail<FileError>("cannot write a bundle to {}: it is not a regular file", path);
  }
  return path;
}

/// Unlike a cache entry, a lost bundle is not made again by itself.
void sync_and_publish(AtomicFile& file) {
  if (fsync(file.file().descriptor()) != 0) fail_from_errno("write", file.file().path());
  file.publish();
}

}  // namespace

Bundle::Bundle(const std::string& path) : name_(path), file_(File::open(path, O_RDONLY)) {
  read_index(static_cast<std::uint64_t>(file_->status().st_size));
}

Bundle::Bundle(std::string_view bytes, std::shared_ptr<const void> owner)
    : name_("in memory"), memory_(bytes), owner_(std::move(owner)) {
  read_index(bytes.size());
}

std::string Bundle::read(std::uint64_t offset, std::size_t size) const {
  return file_ ? file_->read(offset, size) : std::string(memory_.substr(offset, size));
}

void Bundle::read_index(std::uint64_t size) {
  const std::string header = read(0, kBundleHeaderBytes);
  ByteReader reader(header);
  if (reader.bytes(kBundleMagic.size()) != kBundleMagic) {
    if (file_) fail<FileError>("{} is not a kgen bundle", name_);
    fail<FileError>(
        "the {} bytes in memory are not a kgen bundle, or one that is damaged or cut short", size);
  }
  const std::uint64_t version = reader.number();
  const std::uint64_t count = reader.number();
  const Digest checksum = reader.digest();
  const auto require = [&](bool intact) {
    if (!intact) fail<FileError>("the bundle {} is damaged or cut short", name_);
  };
  require(reader.finished());
  if (version == 0 || version > kBundleVersion) {
    fail<FileError>("the bundle {} has format version {}, and this kgen reads versions 1 to {}",
                    name_, version, kBundleVersion);
  }

  require(size >= kBundleHeaderBytes && count <= (size - kBundleHeaderBytes) / kIndexEntryBytes);
  const std::uint64_t end = size - count * kIndexEntryBytes;
  const std::string index = read(end, count * kIndexEntryBytes);
  require(Digest::of(index) == checksum);

  ByteReader items(index);
  for (std::uint64_t i = 0; i < count; ++i) {
    const IndexEntry item{items.digest(), items.number(), items.number()};
    require(item.size <= kMaxEntryBytes && item.offset <= end && item.size <= end - item.offset);
    index_.push_back(item);
  }
  require(std::is_sorted(index_.begin(), index_.end(), by_digest));
}

bool Bundle::is_bundle(const std::string& path) {
  // Opening a pipe to look would disturb its writer.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  try {
    return File::open(path, O_RDONLY).read(0, kBundleMagic.size()) == kBundleMagic;
  } catch (const FileError&) {
    return false;
  }
}

Lookup Bundle::find(const Key& key) const {
  const auto item =
      std::lower_bound(index_.begin(), index_.end(), IndexEntry{key.digest, 0, 0}, by_digest);
  if (item == index_.end() || item->digest != key.digest) return {};
  try {
    Lookup result = Lookup::in(read(*item), key, kAnyProducer);
    if (!result.entry) result.problem = fmt::format("the bundle {} has a damaged entry", name_);
    return result;
  } catch (const FileError& error) {
    return {.miss = Miss::Unreadable, .problem = error.what()};
  }
}

void Bundle::verify() const {
  for (const IndexEntry& item : index_) {
    const std::optional<Entry> entry = decode(read(item));
    if (!entry || Digest::of(entry->descriptor) != item.digest) {
      fail<FileError>("the bundle {} has a damaged entry, at byte {}", name_, item.offset);
    }
  }
}

BundleWriter::BundleWriter(const std::string& path)
    : file_(std::in_place, require_regular(path), AtomicFile::Existing::Respect) {}

void BundleWriter::write(std::uint64_t offset, std::string_view bytes) {
  if (file_) {
    const SignalShield shield;
    file_->file().write(offset, bytes);
  } else {
    memory_.resize(std::max(memory_.size(), offset + bytes.size()));
    memory_.replace(offset, bytes.size(), bytes);
  }
}

void BundleWriter::add(const Entry& entry) {
  const std::string bytes = encode(entry);
  const std::uint64_t offset = kBundleHeaderBytes + entry_bytes_;
  write(offset, bytes);
  index_.push_back({Digest::of(entry.descriptor), offset, bytes.size()});
  entry_bytes_ += bytes.size();
}

void BundleWriter::publish() {
  std::sort(index_.begin(), index_.end(), by_digest);
  std::string index;
  for (const IndexEntry& item : index_) {
    put_digest(index, item.digest);
    put_number(index, item.offset);
    put_number(index, item.size);
  }
  std::string header(kBundleMagic);
  put_number(header, kBundleVersion);
  put_number(header, index_.size());
  put_digest(header, Digest::of(index));

  write(kBundleHeaderBytes + entry_bytes_, index);
  write(0, header);
  const SignalShield shield;
  if (file_) sync_and_publish(*file_);
}

void save_bundle(std::string_view bytes, const std::string& path) {
  const SignalShield shield;
  AtomicFile file(require_regular(path), AtomicFile::Existing::Respect);
  file.file().write(0, bytes);
  sync_and_publish(file);
}

}  // namespace kgen::cache
