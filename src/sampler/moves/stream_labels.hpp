#pragma once

#include <string_view>

namespace jaunt {

// The labels are hashed into random keys, so changing a literal changes every fixed-seed result.
inline constexpr std::string_view kPrimaryMoveStream = "leading";
inline constexpr std::string_view kKdeDrawStream = "bumps";
inline constexpr std::string_view kProposalSelectionStream = "coins";

}  // namespace jaunt
