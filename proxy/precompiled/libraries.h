#pragma once

// Compiled once, to save time. Each file still includes what it uses, and
// clang-tidy, which runs without this, fails one that does not.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#include "proxy/bytes.h"
#include "proxy/codec.h"
#include "proxy/error.h"
#include "proxy/text.h"
