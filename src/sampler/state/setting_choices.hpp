// Valid values of the string settings `move`, `kernel`, `tempering.ladder` and `tempering.scheme`.
#pragma once

#include <string>
#include <vector>

namespace jaunt {

inline const std::vector<std::string> kMoveNames{
    "auto", "teleport", "serial-teleport", "random-walk", "stretch", "mala", "hmc"};
inline const std::vector<std::string> kProposalNames{"islands", "pairwise"};
inline const std::vector<std::string> kLadderNames{"power", "hat", "alps"};
inline const std::vector<std::string> kSchemeNames{"parallel", "simulated"};

}  // namespace jaunt
