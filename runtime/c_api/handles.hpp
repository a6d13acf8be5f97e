// The definitions of the C API's opaque types.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kgen/bundle.hpp"
#include "kgen/context.hpp"
#include "kgen/deploy.h"
#include "kgen/exported_call.hpp"
#include "kgen/kgen.h"

struct kgen_error {
  std::int32_t code;
  const char* message;
};

struct kgen_engine {
  kgen::Engine value;
};

struct kgen_context {
  kgen::Context value;
};

struct kgen_buffer {
  kgen::Buffer value;
};

struct kgen_operation {
  kgen::Elementwise value;
};

struct kgen_prepared {
  kgen::Prepared value;
  std::vector<kgen_operand> inputs;  // As they were prepared.
  std::vector<kgen_operand> outputs;
};

struct kgen_module {
  kgen::Module value;
  std::vector<std::string> functions = value.functions();
};

struct kgen_batch {
  kgen::Batch value;
};

struct kgen_event {
  kgen::Event value;
};

struct kgen_bundle {
  kgen::Bundle value;
};

struct kgen_export {
  kgen::ExportedCall value;
  std::string json = value.json();
};
