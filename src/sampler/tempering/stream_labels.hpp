#pragma once

#include <string_view>

namespace jaunt {

// The labels are hashed into random keys, so changing a literal changes every fixed-seed result.
inline constexpr std::string_view kTargetMoveStream = "home";
inline constexpr std::string_view kExchangeStream = "away";
inline constexpr std::string_view kModeAssignmentStream = "deal";
inline constexpr std::string_view kLocationScaleStream = "drifts";
inline constexpr std::string_view kCrossScaleMoveStream = "stride";
inline constexpr std::string_view kModeJumpStream = "leap";
inline constexpr std::string_view kDestinationModeStream = "goal";
inline constexpr std::string_view kExcursionMoveStream = "visit";
inline constexpr std::string_view kLevelTransitionStream = "change";

}  // namespace jaunt
