#pragma once

namespace kgen::bench {

/// Makes kgen use a driver with one sm_90 GPU that accepts every call and does nothing.
void use_null_driver();

}  // namespace kgen::bench
