#pragma once

#include <cstddef>
#include <cstdint>

#include "codegen/manifest/call_spec.hpp"
#include "kgen/context.hpp"

namespace kgen::cli {

/// Fills memory of the context's device with values that depend only on the seed: floats from -2 to
/// 2, integers from 1 to 100, or bools. It compiles nothing, and is about as fast as a memcpy.
void fill_with_samples(const Context& context, void* storage, std::size_t bytes, Dtype dtype,
                       std::uint64_t seed);

/// The same for the storage of one of a call's inputs. Integers that are used as subscripts get
/// values in range instead, spread over the whole axis and distinct as far as it is long enough.
void fill_input(const Context& context, void* storage, std::size_t bytes,
                const codegen::CallSpec& call, std::size_t input, std::uint64_t seed);

}  // namespace kgen::cli
