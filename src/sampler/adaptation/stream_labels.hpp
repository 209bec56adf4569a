#pragma once

#include <string_view>

namespace jaunt {

// The labels are hashed into random keys, so changing a literal changes every fixed-seed result.
inline constexpr std::string_view kParameterizationStream = "chart";
inline constexpr std::string_view kAnnealingSubsampleStream = "trail";
inline constexpr std::string_view kDefensiveFitStream = "spares";
inline constexpr std::string_view kFunnelSearchStream = "necks";
inline constexpr std::string_view kInitialPointStream = "freeze";
inline constexpr std::string_view kRetentionStream = "kept";

}  // namespace jaunt
