// Each of these declares one command.
#pragma once

#include "tools/kgen/common/command.hpp"

namespace kgen::cli {

void add_run(Command& root);
void add_source(Command& root);
void add_ptx(Command& root);
void add_sass(Command& root);
void add_explain(Command& root);
void add_warm(Command& root);
void add_cache(Command& root);
void add_bench(Command& root);
void add_doctor(Command& root);

}  // namespace kgen::cli
