// Defines KGEN_SANITIZED under AddressSanitizer and ThreadSanitizer, which replace the allocator.
#pragma once

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define KGEN_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define KGEN_SANITIZED
#endif
#endif

namespace kgen::test {

/// How often a stress test repeats itself: sanitizers make each round tens of times slower.
constexpr int stress_rounds(int rounds) {
#ifdef KGEN_SANITIZED
  return rounds / 10;
#else
  return rounds;
#endif
}

}  // namespace kgen::test
