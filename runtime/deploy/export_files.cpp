#include "runtime/deploy/export_files.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <list>
#include <set>

#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/os/file.hpp"
#include "support/os/signal_shield.hpp"
#include "support/text.hpp"

namespace kgen::runtime {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLaunchFile = "launch.json";
constexpr const char* kExportFormat = "kgen.export";
constexpr int kExportVersion = 1;

Json json_of(const ExportedArray& array) {
  return {{"operand", array.name},
          {"output", array.is_output},
          {"view", array.view},
          {"low", array.low},
          {"high", array.high},
          {"alignment", array.alignment},
          {"remainder", array.remainder},
          {"may_equal", array.may_equal},
          {"may_overlap", array.may_overlap}};
}

Json json_of(const ExportedLaunch& launch, const Export& exported) {
  Json pointers = Json::array();
  for (const auto& [operand, at, add] : launch.pointers)
    pointers.push_back({{"operand", operand}, {"at", at}, {"add", add}});
  Json scalars = Json::array();
  for (const auto& [operand, at, bytes] : launch.scalars)
    scalars.push_back({{"operand", operand}, {"at", at}, {"bytes", bytes}});
  const auto& [blocks, threads, shared_bytes] = launch.grid;
  return {{"cubin", exported.cubins[launch.cubin].name},
          {"symbol", launch.symbol},
          {"grid", {blocks.x, blocks.y, blocks.z}},
          {"block", {threads.x, threads.y, threads.z}},
          {"shared_bytes", shared_bytes},
          {"arguments", fmt::format("{:02x}", fmt::join(launch.arguments, ""))},
          {"pointers", pointers},
          {"scalars", scalars}};
}

/// The names of the files that an earlier export wrote to the folder.
std::set<std::string> earlier_export(const fs::path& folder) {
  if (!fs::is_regular_file(folder / kLaunchFile)) return {};
  try {
    const Json earlier = Json::parse(std::ifstream(folder / kLaunchFile));
    if (earlier.at("format") != kExportFormat) return {};
    std::set<std::string> names{kLaunchFile};
    for (const Json& launch : earlier.at("launches"))
      names.insert(launch.at("cubin").get<std::string>());
    return names;
  } catch (const Json::exception&) {
    return {};  // It is someone else's file.
  }
}

/// The files in the folder. Throws InvalidArgument unless they are all an earlier export's.
std::vector<fs::path> files_to_replace(const fs::path& folder) {
  if (!fs::exists(fs::symlink_status(folder))) return {};
  if (!fs::is_directory(folder)) fail("cannot export to {}: it is not a folder", folder.string());
  const std::set<std::string> earlier = earlier_export(folder);
  std::vector<fs::path> files;
  for (const fs::directory_entry& item : fs::directory_iterator(folder)) {
    const std::string name = item.path().filename();
    if (!earlier.contains(name) || !item.is_regular_file()) {
      fail("cannot export to {}: it holds other files, such as {}; name a new or empty folder",
           folder.string(), quoted_excerpt(name));
    }
    files.push_back(item.path());
  }
  return files;
}

}  // namespace

std::string launch_json(const Export& exported) {
  Json file{{"format", kExportFormat},
            {"version", kExportVersion},
            {"arch", exported.target.name()},
            {"requires",
             {"Each array's address, modulo its alignment, is its remainder.",
              "An output does not overlap another array or the scratch memory, except as may_equal "
              "and may_overlap allow.",
              "The launches run in order, and nothing else uses the scratch memory meanwhile."}},
            {"arrays", Json::array()},
            {"scratch_bytes", exported.scratch_bytes},
            {"scratch_alignment", ExportedCall::kScratchAlignment},
            {"check", nullptr},
            {"launches", Json::array()}};
  if (exported.check_offset) {
    file["check"] = {{"scratch_offset", *exported.check_offset}, {"bytes", sizeof(std::uint32_t)}};
    file["requires"].push_back(
        "The check word is zeroed before the launches. If it is not zero after them, the operation "
        "failed.");
  }
  for (const ExportedArray& array : exported.arrays) file["arrays"].push_back(json_of(array));
  for (const ExportedLaunch& launch : exported.launches)
    file["launches"].push_back(json_of(launch, exported));

  // A line for each key, and for each item of a list.
  std::vector<std::string> keys;
  for (const auto& key : file.items()) {
    std::vector<std::string> items;
    if (key.value().is_array()) {
      for (const Json& item : key.value()) items.push_back(one_line(item));
    }
    keys.push_back(items.empty() ? fmt::format("\"{}\": {}", key.key(), one_line(key.value()))
                                 : fmt::format("\"{}\": [\n    {}\n  ]", key.key(),
                                               fmt::join(items, ",\n    ")));
  }
  return fmt::format("{{\n  {}\n}}\n", fmt::join(keys, ",\n  "));
}

void save_export(const Export& exported, const std::string& folder) try {
  if (folder.empty() || folder.find('\0') != std::string::npos)
    fail("the folder to export to cannot be empty or hold a NUL");
  const std::vector<fs::path> replaced = files_to_replace(folder);
  const SignalShield shield;
  fs::create_directories(folder);

  // All is written before anything is removed, and launch.json never names another export's cubins.
  std::list<AtomicFile> files;
  const auto write = [&](const std::string& name, std::string_view bytes) {
    files.emplace_back(fs::path(folder) / name).file().write(0, bytes);
  };
  for (const ExportedCubin& cubin : exported.cubins) write(cubin.name, cubin.bytes);
  write(kLaunchFile, launch_json(exported));
  fs::remove(fs::path(folder) / kLaunchFile);
  for (const fs::path& file : replaced) fs::remove(file);
  for (AtomicFile& file : files) file.publish();
} catch (const fs::filesystem_error& error) {
  fail<FileError>("cannot export to {}: {}", folder, error.code().message());
}

}  // namespace kgen::runtime
