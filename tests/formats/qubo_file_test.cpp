#include "formats/qubo_file.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "core/format.hpp"
#include "jaunt/error.hpp"
#include "support/shared_temporary_directory.hpp"

namespace jaunt {
namespace {

/// Returns the polynomial in `text` as "NAMES...: i,j:coefficient ...", or the InputError message.
std::string parse_and_format_qubo(const std::string& text, QuboFormat format = {}) {
  const SharedTemporaryDirectory directory;
  std::ofstream(directory / "q.txt") << text;
  try {
    const EdgeList entries = read_qubo(directory / "q.txt", format);
    std::map<std::pair<int, int>, double> coefficients;
    for (const auto& [row, column, value] : entries.edges) coefficients[std::minmax(row, column)] += value;
    std::string description;
    for (std::size_t i = 0; i < entries.vertex_count; ++i) description += entries.names[i];
    description += ':';
    for (const auto& [indices, value] : coefficients)
      description += format_text(" {},{}:{}", indices.first, indices.second, value);
    return description;
  } catch (const InputError& error) {
    return error.what();
  }
}

TEST(QuboFile, ReadsOnePolynomialFromEveryForm) {
  for (const auto& [text, names] : std::vector<std::pair<std::string, std::string>>{
           {"-1 3 0\n0 -2.5 1\n0 0 4\n", "012"},
           {"Costs of plan B\r\n\r\n-1, 1.5, 0\r\n1.5, -2.5, 0.5\r\n0, 0.5, 4\r\n", "012"},
           {"3\n-1 3 0\n0 -2,5 1\n0 0 4\n", "012"},
           {"0,1,2\n-1,3,0\n0,-2.5,1\n0,0,4\n", "012"},
           {",0,1,2\n0,-1,3,0\n1,0,-2.5,1\n2,0,0,4\n", "012"},
           {"Q;1;2;3\n1;-1;3;0\n2;0;-2,5;1\n3;0;0;4\n;;;\n", "123"},
           {"a\tb\tc\n-1\t3\t0\n0\t-2.5\t1\n0\t0\t4\n", "abc"},
           {"\"i\" \"j\" \"k\"\n\"i\" -1 3 0\n\"j\" 0 -2.5 1\n\"k\" 0 0 4\n", "ijk"},
           {",c,a,b\na,0,-1,3\nb,1,0,-2.5\nc,4,0,0\n", "abc"},
           {"0 0 -1\n0 1 3\n1 1 -2.5\n2 1 1\n2 2 4\n", "012"},
           {"3 5\n1 1 -1\n1 2 3\n2 2 -2.5\n2 3 1\n3 3 4\n", "123"},
           {",row,col,value\n0,a,a,-1\n1,a,b,3\n2,b,b,-2.5\n3,b,c,1\n4,c,c,4\n", "abc"},
           {"c qbsolv\np qubo 0 3 3 2\n0 0 -1\n1 1 -2.5\n2 2 4\nc couplers\n0 1 3\n1 2 1\n", "012"},
           {"%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 -1\n2 1 1.5\n2 2 -2.5\n3 2 .5\n3 3 "
            "4\n",
            "123"},
           {"%%MatrixMarket matrix array real general\n3 3\n-1\n0\n0\n3\n-2.5\n0\n0\n1\n4\n", "123"},
           {"%%MatrixMarket matrix array real symmetric\n3 3\n-1\n1.5\n0\n-2.5\n.5\n4\n", "123"}})
    EXPECT_EQ(parse_and_format_qubo(text), names + ": 0,0:-1 0,1:3 1,1:-2.5 1,2:1 2,2:4") << text;
}

TEST(QuboFile, ReadsMatricesOfOneAndTwoRows) {
  EXPECT_EQ(parse_and_format_qubo("-3\n"), "0: 0,0:-3");
  EXPECT_EQ(parse_and_format_qubo("2,1\n1,2\n"), "01: 0,0:2 0,1:2 1,1:2");
}

TEST(QuboFile, FormatOrHeaderResolvesThreeRowsOfThreeNumbers) {
  const std::string text = "0 0 -1\n0 1 2\n1 1 -3\n", coordinate_result = "01: 0,0:-1 0,1:2 1,1:-3";
  EXPECT_TRUE(parse_and_format_qubo(text).contains("use --format matrix or --format coordinates"));
  EXPECT_EQ(parse_and_format_qubo(text, QuboFormat::matrix), "012: 0,2:0 1,1:1 1,2:3 2,2:-3");
  EXPECT_EQ(parse_and_format_qubo(text, QuboFormat::coordinates), coordinate_result);
  EXPECT_EQ(parse_and_format_qubo("i j value\n" + text), coordinate_result);
}

TEST(QuboFile, ErrorsNameTheCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"1 2 3 4\n5 6 7 8\n9 1 2 3\n", "must be square, but has 4 columns and 3 rows"},
           {"-1 2 3\n4 -5 6\n", "\"-1\" is not an index"},
           {"1 2 3 4\n5 6 7 8\n9 1 2\n4 5 6 7\n", ":3: the row has 3 values"},
           {"1,2,3,4\n5,6,,8\n9,1,2,3\n4,5,6,7\n", ":2: in column 3 of the matrix, an empty cell"},
           {"a,b,c,d\n,2,3,4\n5,6,7,8\n9,1,2,3\n4,5,6,7\n", ":2: in column 1 of the matrix, an empty cell"},
           {",2,3,4\n5,6,7,8\n9,1,2,3\n4,5,6,7\n", "must be square"},
           {"1 2\n2 3\n3 4\n4 5\n5 1\n", "expected a row, a column and a value"},
           {"# vartype=SPIN\n0 1 1\n", "convert the model to vartype BINARY"},
           {"p qubo 0 2 2 1\n0 0 1\n", "truncated"},
           {"%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n", "truncated"}})
    EXPECT_TRUE(parse_and_format_qubo(text).contains(cause)) << parse_and_format_qubo(text);
}

}  // namespace
}  // namespace jaunt
