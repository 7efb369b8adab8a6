// Pulls and pushes on a table of float32 rows that may change at any time.
#pragma once

#include <span>

#include "farhop/core/ids.hpp"
#include "farhop/rma/float_rows.hpp"
#include "farhop/store/table.hpp"

namespace farhop::store {

using rma::Update;

// Each element is one that the row has held, but a row may be half way through a push.
void pull_floats(const Table& table, std::span<const NodeId> nodes, std::span<float> rows);
// Of the rows for a repeated node, kAdd adds them all, and kReplace keeps the last.
// `turns` may be null if all pushes to the table are of one kind.
void push_floats(const Table& table, std::span<const NodeId> nodes, std::span<const float> rows,
                 Update update, const rma::Turns* turns = nullptr);

}  // namespace farhop::store
