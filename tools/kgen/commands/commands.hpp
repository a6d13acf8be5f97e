// The commands, and the arguments that main.cpp reads for them. Each returns its exit status.
#pragma once

#include <string>
#include <vector>

#include "tools/kgen/common/call_arguments.hpp"
#include "tools/kgen/common/output.hpp"

namespace kgen::cli {

struct RunArguments {
  CallArguments call;
  std::string device;
  std::vector<std::string> loads;
  std::vector<std::string> saves;
  unsigned seed = 0;
  bool json = false;
};
int run_command(const RunArguments& arguments);

struct InspectArguments {
  CallArguments call;
  std::string arch;
  bool brief = false;  ///< Only for `source`.
  bool json = false;
};

int source_command(const InspectArguments& arguments);
int ptx_command(const InspectArguments& arguments);
int sass_command(const InspectArguments& arguments);
int explain_command(const InspectArguments& arguments);

struct ExportArguments {
  CallArguments call;
  std::string arch;
  std::string folder;
  int multiprocessors = 0;
  bool general = false;
  bool json = false;
};
int export_command(const ExportArguments& arguments);

struct WarmArguments {
  std::vector<std::string> manifests;
  std::vector<std::string> arches;
  unsigned jobs = 0;
  std::string bundle;
  bool json = false;
};
int warm_command(const WarmArguments& arguments);

struct CacheArguments {
  std::string bundle;
  std::string key;
  std::string max_size;
  bool json = false;
};
int cache_stats(const CacheArguments& arguments);
int cache_ls(const CacheArguments& arguments);
int cache_show(const CacheArguments& arguments);
int cache_verify(const CacheArguments& arguments);
int cache_prune(const CacheArguments& arguments);
int cache_clear(const CacheArguments& arguments);

struct BenchArguments {
  std::vector<std::string> manifests;
  std::string device = "cuda:0";
  std::string min_bytes = "1";
  std::vector<std::string> filters;
  bool exact = false;
  bool json = false;
};
int bench_command(const BenchArguments& arguments);

struct DoctorArguments {
  bool json = false;
};
int doctor_command(const DoctorArguments& arguments);

}  // namespace kgen::cli
