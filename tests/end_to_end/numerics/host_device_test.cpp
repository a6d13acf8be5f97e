// The host device's compiler and its grid of threads, on kernels written by hand.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <numeric>
#include <set>
#include <thread>

#include "runtime/host/compiler.hpp"
#include "runtime/host/module.hpp"
#include "tests/end_to_end/numerics/fixture.hpp"
#include "tests/support/scratch.hpp"

namespace kgen::test {
namespace {

using runtime::HostModule;

std::string host_binary(const std::string& body, bool uses_barriers, unsigned cluster_blocks = 1) {
  const std::string source = "extern \"C\" __global__ void __cluster_dims__(" +
                             std::to_string(cluster_blocks) + ") kernel(unsigned* out) {\n" + body +
                             "\n}\n";
  return runtime::make_host_compiler()
      ->compile({"kernel", source, "", false, uses_barriers, cluster_blocks},
                runtime::Target::host())
      .binary;
}

std::vector<unsigned> run_on_host(const HostModule& module, unsigned blocks, unsigned threads,
                                  std::uint64_t seed = 0) {
  std::vector<unsigned> values(std::size_t{blocks} * threads);
  unsigned* const out = values.data();
  module.run(blocks, threads, std::as_bytes(std::span(&out, 1)), seed);
  return values;
}

TEST(HostThreads, MeetAtBarriersWhileOtherGridsRun) {
  const HostModule reverse(host_binary(R"(
    __shared__ unsigned tile[64];
    unsigned value = (blockIdx.x + 1) * blockDim.x - 1 - threadIdx.x;
    for (int round = 0; round < 3; ++round) {
      tile[threadIdx.x] = value;
      __syncthreads();
      value = tile[blockDim.x - 1 - threadIdx.x];
      __syncthreads();
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = value + gridDim.x;)",
                                       true));
  std::vector<std::thread> workers;
  for (const unsigned threads : {1U, 7U, 32U, 64U}) {
    workers.emplace_back([&reverse, threads] {
      std::vector<unsigned> expected(std::size_t{5} * threads);
      std::iota(expected.begin(), expected.end(), 5U);
      for (std::uint64_t seed = 0; seed < 10; ++seed)
        EXPECT_EQ(run_on_host(reverse, 5, threads, seed), expected);
    });
  }
  for (std::thread& worker : workers) worker.join();
}

TEST(HostDevice, TheBlocksOfAClusterShareMemoryAndBarriers) {
  const HostModule reverse(host_binary(R"(
    __shared__ unsigned values[8 * 1024];
    const unsigned own = blockIdx.x % 8 * blockDim.x + threadIdx.x;
    values[own] = blockIdx.x * blockDim.x + threadIdx.x;
    __syncthreads();
    out[blockIdx.x * blockDim.x + threadIdx.x] = values[8 * blockDim.x - 1 - own];)",
                                       true, 8));
  for (const unsigned threads : {3U, 1024U}) {
    std::vector<unsigned> expected(std::size_t{16} * threads);
    std::iota(expected.begin(), expected.end(), 0U);
    std::reverse(expected.begin(), expected.begin() + 8 * threads);
    std::reverse(expected.begin() + 8 * threads, expected.end());
    EXPECT_EQ(run_on_host(reverse, 16, threads, threads), expected);
  }
  EXPECT_THAT([&] { run_on_host(reverse, 12, 1); }, throws_with<DeviceError>("clusters of 8"));
}

TEST(HostDevice, AThreadThatHasReturnedHoldsUpNoBarrier) {
  const HostModule sum(host_binary(R"(
    __shared__ unsigned values[64];
    values[threadIdx.x] = threadIdx.x;
    for (unsigned half = 32; half > 0; half /= 2) {
      if (threadIdx.x >= half) return;
      __syncthreads();
      values[threadIdx.x] += values[threadIdx.x + half];
    }
    out[blockIdx.x] = values[0];)",
                                   true));
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const std::vector<unsigned> sums = run_on_host(sum, 2, 64, seed);
    EXPECT_THAT(std::vector(sums.begin(), sums.begin() + 2), ::testing::Each(2016U));
  }
}

TEST(HostDevice, TheSeedPicksTheOrder) {
  for (const bool uses_barriers : {false, true}) {
    const HostModule race(host_binary("out[0] = blockIdx.x; out[1] = threadIdx.x;", uses_barriers));
    std::set<std::vector<unsigned>> outcomes;
    for (std::uint64_t seed = 0; seed < 64; ++seed) outcomes.insert(run_on_host(race, 2, 2, seed));
    EXPECT_EQ(outcomes.size(), 4U);
    EXPECT_EQ(run_on_host(race, 9, 9, 3), run_on_host(race, 9, 9, 3));
  }
}

TEST(HostDevice, ModulesLoadedInTurnStayApart) {
  const HostModule one(host_binary("*out = 1;", false));
  const HostModule two(host_binary("*out = 2;", false));
  EXPECT_EQ(run_on_host(one, 1, 1)[0], 1U);
  EXPECT_EQ(run_on_host(two, 1, 1)[0], 2U);
  EXPECT_THROW(HostModule("not a shared object"), DeviceError);
}

TEST(HostDevice, CompilesWhereChildrenAreIgnored) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(run_on_host(HostModule(host_binary("*out = 3;", false)), 1, 1)[0], 3U);
  EXPECT_THROW(host_binary("*out = nothing;", false), CompileError);
  std::signal(SIGCHLD, before);
}

TEST(HostDevice, AMissingOrBrokenCompilerIsNamed) {
  const ScopedVariable missing("KGEN_HOST_CXX", "no-such-c++");
  EXPECT_EQ(runtime::make_host_compiler()->identity(), "");
  EXPECT_THAT([] { host_binary("", false); },
              throws_with<Unavailable>("no-such-c++ is not a program"));
  const ScopedVariable broken("KGEN_HOST_CXX", "false");
  EXPECT_THAT([] { host_binary("", false); },
              throws_with<Unavailable>("cannot build for the host device"));
}

}  // namespace
}  // namespace kgen::test
