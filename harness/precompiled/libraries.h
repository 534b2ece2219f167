#pragma once

// As the proxy's, with the headers that a third or more of the harness reads.

#include <nlohmann/json.hpp>

#include "harness/support/fd.h"
#include "harness/support/files.h"
#include "harness/support/process.h"
#include "harness/target/blueprint.h"
#include "proxy/precompiled/libraries.h"
