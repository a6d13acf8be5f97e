#include <fmt/core.h>

#include "cache/disk/disk.hpp"
#include "runtime/engine/settings.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/text.hpp"
#include "tools/kgen/commands/commands.hpp"
#include "tools/kgen/common/cache_listing.hpp"

namespace kgen::cli {
namespace {

CacheListing listing_of(const CacheArguments& arguments) {
  return arguments.bundle.empty()
             ? CacheListing::of_directory(runtime::Settings::resolve({}).cache_dir)
             : CacheListing::of_bundle(arguments.bundle);
}

void print_result(const CacheArguments& arguments, const Json& json, const std::string& text) {
  print_text("{}", arguments.json ? one_line(json) + "\n" : text);
}

std::string readable_size(std::uint64_t bytes) {
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"KiB", "MiB"}) {
    if ((size /= 1024) < 1024) return fmt::format("{:.1f} {}", size, unit);
  }
  return fmt::format("{:.1f} GiB", size / 1024);
}

Json kernel_json(const CacheListing::Item& item, const runtime::StoredImage& kernel) {
  return {{"key", item.key},
          {"bytes", item.bytes},
          {"file", item.path},
          {"kernel", kernel.image.name},
          {"arch", kernel.image.target.name()},
          {"compiler", kernel.image.compiler},
          {"call", kernel.call}};
}

const CacheListing::Item& item_with_key(const CacheListing& listing, std::string_view typed) {
  const std::string start = lower_case(trimmed(typed));
  const CacheListing::Item* found = nullptr;
  for (const CacheListing::Item& item : listing.items()) {
    if (!item.key.starts_with(start)) continue;
    if (found == nullptr) found = &item;
    if (found->key != item.key) fail("several keys start with {}", quoted_excerpt(start));
  }
  if (found == nullptr) {
    fail("no key starts with {}; `kgen cache ls` lists them", quoted_excerpt(start));
  }
  return *found;
}

/// A kernel's name, as a profiler shows it, is the same for every target. This is the first entry.
const CacheListing::Item& item_with_name(const CacheListing& listing, std::string_view name) {
  for (const CacheListing::Item& item : listing.items()) {
    const CacheListing::Contents contents = listing.read(item);
    if (contents.kernel && contents.kernel->image.name == name) return item;
  }
  fail("no kernel is named {}; `kgen cache ls` lists them", quoted_excerpt(name));
}

int report_removed(const CacheArguments& arguments, cache::Usage removed) {
  print_result(
      arguments, {{"removed", removed.entries}, {"removed_bytes", removed.bytes}},
      fmt::format("removed {} entries, {}\n", removed.entries, readable_size(removed.bytes)));
  return kDone;
}

}  // namespace

int cache_stats(const CacheArguments& arguments) {
  const CacheListing listing = listing_of(arguments);
  const std::size_t entries = listing.items().size();
  std::uint64_t bytes = 0;
  for (const CacheListing::Item& item : listing.items()) bytes += item.bytes;

  Json json{{"entries", entries}, {"bytes", bytes}};
  std::string text = fmt::format("bundle   {}\nentries  {}\nsize     {}\n", arguments.bundle,
                                 entries, readable_size(bytes));
  if (arguments.bundle.empty()) {
    const runtime::Settings settings = runtime::Settings::resolve({});
    const bool off = settings.cache_dir.empty();
    json["directory"] = off ? Json() : Json(settings.cache_dir);
    json["max_entries"] = settings.cache_max_entries;
    json["max_bytes"] = settings.cache_max_size;
    text = fmt::format("directory  {}\nentries    {} of {}\nsize       {} of {}\n",
                       off ? "none" : settings.cache_dir, entries, settings.cache_max_entries,
                       readable_size(bytes), readable_size(settings.cache_max_size));
  }
  print_result(arguments, json, text);
  return kDone;
}

int cache_ls(const CacheArguments& arguments) {
  const CacheListing listing = listing_of(arguments);
  Json entries = Json::array();
  for (const CacheListing::Item& item : listing.items()) {
    const CacheListing::Contents contents = listing.read(item);
    if (!contents.problem.empty()) note(fmt::format("{}: {}", item.key, contents.problem));
    if (!contents.kernel) continue;
    if (arguments.json) {
      entries.push_back(kernel_json(item, *contents.kernel));
    } else {
      const runtime::Image& image = contents.kernel->image;
      print_text("{}  {:<6}  {:>10}  {}\n", item.key, image.target.name(),
                 readable_size(item.bytes), image.name.empty() ? "(user's source)" : image.name);
    }
  }
  print_result(arguments, {{"entries", entries}}, "");
  return kDone;
}

int cache_show(const CacheArguments& arguments) {
  const CacheListing listing = listing_of(arguments);
  const CacheListing::Item& item = arguments.key.starts_with("kgen_")
                                       ? item_with_name(listing, arguments.key)
                                       : item_with_key(listing, arguments.key);
  const CacheListing::Contents contents = listing.read(item);
  if (!contents.problem.empty()) fail<Error>("{}: {}", item.path, contents.problem);
  if (!contents.kernel) fail("{} holds no kernel", item.key);

  const runtime::Image& image = contents.kernel->image;
  Json json = kernel_json(item, *contents.kernel);
  json["descriptor"] = contents.descriptor;
  json["ptx"] = image.ptx;
  print_result(arguments, json,
               fmt::format("key       {}\nfile      {}\ncall      {}\nkernel    {}\ncompiler  {}, "
                           "for {}\n\n{}\n\n{}",
                           item.key, item.path, contents.kernel->call, image.name, image.compiler,
                           image.target.name(), trimmed(contents.descriptor), image.ptx));
  return kDone;
}

int cache_verify(const CacheArguments& arguments) {
  const CacheListing listing = listing_of(arguments);
  std::size_t damaged = 0;
  for (const CacheListing::Item& item : listing.items()) {
    const std::string problem = listing.read(item).problem;
    if (problem.empty()) continue;
    note(fmt::format("{} in {}: {}", item.key, item.path, problem));
    ++damaged;
  }
  print_result(arguments, {{"entries", listing.items().size()}, {"damaged", damaged}},
               fmt::format("{} of {} entries are damaged\n", damaged, listing.items().size()));
  if (damaged > 0 && arguments.bundle.empty()) note("`kgen cache prune` removes damaged entries");
  return damaged > 0 ? kFailed : kDone;
}

int cache_prune(const CacheArguments& arguments) {
  const runtime::Settings settings = runtime::Settings::resolve({});
  cache::Usage limit{settings.cache_max_entries, settings.cache_max_size};
  if (!arguments.max_size.empty())
    limit.bytes = runtime::parse_size(arguments.max_size, "--max-size");
  cache::Usage removed;
  const CacheListing listing = listing_of(arguments);
  for (const CacheListing::Item& item : listing.items()) {
    if (listing.read(item).damaged && cache::remove_file(item.path)) removed += {1, item.bytes};
  }
  if (!settings.cache_dir.empty()) removed += cache::DiskCache(settings.cache_dir, limit).prune();
  return report_removed(arguments, removed);
}

int cache_clear(const CacheArguments& arguments) {
  const std::string path = runtime::Settings::resolve({}).cache_dir;
  return report_removed(arguments, path.empty() ? cache::Usage() : cache::Directory(path).clear());
}

}  // namespace kgen::cli
