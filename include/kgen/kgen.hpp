// The whole C++ API.
#pragma once

#include "kgen/bundle.hpp"
#include "kgen/context.hpp"
#include "kgen/device.hpp"
#include "kgen/dlpack.hpp"
#include "kgen/dtype.hpp"
#include "kgen/elementwise.hpp"
#include "kgen/engine.hpp"
#include "kgen/error.hpp"
#include "kgen/exported_call.hpp"
#include "kgen/handles.hpp"
#include "kgen/inspection.hpp"
#include "kgen/memory.hpp"
#include "kgen/operand.hpp"
#include "kgen/result.hpp"
