// Stan's JSON parser, which is slow to compile and is therefore compiled once for all models.
#include <memory>
#include <sstream>
#include <stan/io/json/json_data.hpp>

std::shared_ptr<stan::io::var_context> read_json_data(const char* text) {
  std::istringstream stream(text);
  return std::make_shared<stan::json::json_data>(stream);
}
