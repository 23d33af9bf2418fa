#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace berth {

using TableRow = std::vector<std::string>;

// Lines of aligned columns; those from `first_number` on are aligned right. The first row is the
// heading. REQUIRES: all rows are equally long.
std::string FormatTable(const std::vector<TableRow>& rows, size_t first_number);

}  // namespace berth
