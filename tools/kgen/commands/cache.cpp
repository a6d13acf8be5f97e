#include <fmt/core.h>

#include <memory>

#include "cache/disk/disk.hpp"
#include "runtime/engine/settings.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"
#include "tools/kgen/commands/commands.hpp"
#include "tools/kgen/common/cache_listing.hpp"

namespace kgen::cli {
namespace {

struct CacheArguments {
  std::string bundle;
  std::string key;
  std::string max_size;
  bool json = false;

  CacheListing listing() const {
    return bundle.empty() ? CacheListing::of_directory(runtime::Settings::resolve({}).cache_dir)
                          : CacheListing::of_bundle(bundle);
  }
};

std::string readable_size(std::uint64_t bytes) {
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"KiB", "MiB"}) {
    if ((size /= 1024) < 1024) return fmt::format("{:.1f} {}", size, unit);
  }
  return fmt::format("{:.1f} GiB", size / 1024);
}

Json kernel_json(const CacheListing::Item& item, const runtime::StoredImage& kernel) {
  return Json::object()
      .set("key", item.key)
      .set("bytes", item.bytes)
      .set("file", item.path)
      .set("kernel", kernel.image.name)
      .set("arch", kernel.image.target.name())
      .set("compiler", kernel.image.compiler)
      .set("call", kernel.call);
}

int cache_stats(const CacheArguments& arguments) {
  const CacheListing listing = arguments.listing();
  const std::size_t entries = listing.items().size();
  std::uint64_t bytes = 0;
  for (const CacheListing::Item& item : listing.items()) bytes += item.bytes;

  Json json = Json::object().set("entries", entries).set("bytes", bytes);
  std::string text = fmt::format("bundle   {}\nentries  {}\nsize     {}\n", arguments.bundle,
                                 entries, readable_size(bytes));
  if (arguments.bundle.empty()) {
    const runtime::Settings settings = runtime::Settings::resolve({});
    const bool off = settings.cache_dir.empty();
    json.set("directory", off ? Json::null() : Json(settings.cache_dir))
        .set("max_entries", settings.cache_max_entries)
        .set("max_bytes", settings.cache_max_size);
    text = fmt::format("directory  {}\nentries    {} of {}\nsize       {} of {}\n",
                       off ? "none" : settings.cache_dir, entries, settings.cache_max_entries,
                       readable_size(bytes), readable_size(settings.cache_max_size));
  }
  fmt::print("{}", arguments.json ? json.text() + "\n" : text);
  return kDone;
}

int cache_ls(const CacheArguments& arguments) {
  const CacheListing listing = arguments.listing();
  Json entries = Json::array();
  for (const CacheListing::Item& item : listing.items()) {
    const CacheListing::Contents contents = listing.read(item);
    if (!contents.problem.empty()) note(fmt::format("{}: {}", item.key, contents.problem));
    if (!contents.kernel) continue;
    if (arguments.json) {
      entries.push(kernel_json(item, *contents.kernel));
    } else {
      const runtime::Image& image = contents.kernel->image;
      fmt::print("{}  {:<6}  {:>10}  {}\n", item.key, image.target.name(),
                 readable_size(item.bytes), image.name.empty() ? "(own source)" : image.name);
    }
  }
  if (arguments.json) print_json(Json::object().set("entries", entries));
  return kDone;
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

int cache_show(const CacheArguments& arguments) {
  const CacheListing listing = arguments.listing();
  const CacheListing::Item& item = arguments.key.starts_with("kgen_")
                                       ? item_with_name(listing, arguments.key)
                                       : item_with_key(listing, arguments.key);
  const CacheListing::Contents contents = listing.read(item);
  if (!contents.problem.empty()) fail<Error>("{}: {}", item.path, contents.problem);
  if (!contents.kernel) fail("{} holds no kernel", item.key);

  const runtime::Image& image = contents.kernel->image;
  if (arguments.json) {
    print_json(kernel_json(item, *contents.kernel)
                   .set("descriptor", contents.descriptor)
                   .set("ptx", image.ptx));
  } else {
    fmt::print("key       {}\nfile      {}\ncall      {}\nkernel    {}\ncompiler  {}, for {}\n",
               item.key, item.path, contents.kernel->call, image.name, image.compiler,
               image.target.name());
    fmt::print("\n{}\n\n{}", trimmed(contents.descriptor), image.ptx);
  }
  return kDone;
}

int cache_verify(const CacheArguments& arguments) {
  const CacheListing listing = arguments.listing();
  std::size_t damaged = 0;
  for (const CacheListing::Item& item : listing.items()) {
    const std::string problem = listing.read(item).problem;
    if (problem.empty()) continue;
    note(fmt::format("{} in {}: {}", item.key, item.path, problem));
    ++damaged;
  }
  if (arguments.json) {
    print_json(Json::object().set("entries", listing.items().size()).set("damaged", damaged));
  } else {
    fmt::print("{} of {} entries are damaged\n", damaged, listing.items().size());
  }
  if (damaged > 0 && arguments.bundle.empty()) note("`kgen cache prune` removes damaged entries");
  return damaged > 0 ? kFailed : kDone;
}

int report_removed(const CacheArguments& arguments, cache::Usage removed) {
  if (arguments.json) {
    print_json(Json::object().set("removed", removed.entries).set("removed_bytes", removed.bytes));
  } else {
    fmt::print("removed {} entries, {}\n", removed.entries, readable_size(removed.bytes));
  }
  return kDone;
}

int cache_prune(const CacheArguments& arguments) {
  const runtime::Settings settings = runtime::Settings::resolve({});
  cache::Usage limit{settings.cache_max_entries, settings.cache_max_size};
  if (!arguments.max_size.empty())
    limit.bytes = runtime::parse_size(arguments.max_size, "--max-size");
  cache::Usage removed;
  const CacheListing listing = arguments.listing();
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

}  // namespace

void add_cache(Command& root) {
  const auto arguments = std::make_shared<CacheArguments>();
  Command group = root.add("cache", "Look at, check or empty the disk cache", "kgen cache stats");
  const auto add = [&](const std::string& name, const std::string& summary,
                       const std::string& example, int (*run)(const CacheArguments&)) {
    Command command = group.add(name, summary, "kgen cache " + name + example);
    command.flag("--json", arguments->json, "Print one JSON object");
    command.on_run([arguments, run] { return run(*arguments); });
    return command;
  };

  Command stats = add("stats", "Count the entries and their bytes", " --json", cache_stats);
  Command ls = add("ls", "List the entries, most recently used first", "", cache_ls);
  Command show = add("show", "Print an entry's call, compiler and PTX", " 3f9a", cache_show);
  show.positional("KEY", arguments->key, "A key, the start of one, or a kernel's name");
  Command verify = add("verify", "Check every entry, and exit with 1 if one is damaged",
                       " --bundle model.kgb", cache_verify);
  for (Command* command : {&stats, &ls, &show, &verify}) {
    command->option("--bundle", "FILE", arguments->bundle, "Look at a bundle instead");
  }
  add("prune", "Remove damaged entries, and the least recently used beyond the limits",
      " --max-size 200M", cache_prune)
      .option("--max-size", "SIZE", arguments->max_size, "In place of KGEN_CACHE_MAX_SIZE");
  add("clear", "Remove every entry, and no other file", "", cache_clear);
}

}  // namespace kgen::cli
