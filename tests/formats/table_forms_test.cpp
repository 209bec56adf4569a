// Tables as spreadsheets, pandas and R save them.
#include <cmath>

#include "formats/table_file.hpp"
#include "formats/text_file.hpp"
#include "support/temporary_directory_fixture.hpp"

namespace jaunt {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::ElementsAreArray;

class TableForms : public TemporaryDirectoryTest {
 protected:
  DataTable parse_table(std::string_view text) const { return read_table(write_file("d.csv", text)); }
  std::vector<double> parse_masses(std::string_view text) const {
    return parse_table(text).get_numeric_column("mass");
  }
};

TEST_F(TableForms, ReadsSameValuesInEveryForm) {
  for (const char* text : {
           "site,mass\nA,730\nB,2150\nC,4020.5\n",
           "site,mass\nA,730\nB,\"2,150\"\nC,\"4,020.50\"\n",
           "site;mass\nA;730\nB;2.150\nC;4.020,5\n",
           "site;mass\nA;730\nB;2\u00A0150\nC;4\u202F020,5\n",
           "site;mass\nA;730\nB;2'150\nC;4'020.5\n",
           "site,mass\nA,730\nSITE,MASS\nB,2150\nC,4020.5\n",
           "site,mass\nA,730\nsite,mass\nB,2150\nC,4020.5\n",
           "\uFEFFsite,mass\nA,730\nB,2150\n\uFEFFsite,mass\nC,4020.5\n",
           "site,mass\n,[kg]\nA,730\nB,2150\nC,4020.5\n",
           "site mass\n---- ----\nA 730\nB 2150\nC 4020.5\n",
           "site,mass\nA,730\nB,2150\nC,4020.5\nGrand Total,6900.5\n",
           "site,mass\nA,730\nB,2150\nTotal,4020.5\n",
           "site,mass\nA,730\n#00ff7f,2150\nC,4020.5\n",
           "site,mass\nA,730\n\"#B\",2150\n# D,1\n#A,2\nC,4020.5\n",
           "site,mass\n#1,730\n#2,2150\n#3,4020.5\n",
           "day,mass\n1,730\n#2,999\n3,2150\n4,4020.5\n",
           "day,mass\n2020-01-01,730\n#2020-01-02,999\n2020-01-03,2150\n2020-01-04,4020.5\n",
           "\"site\" \"mass\"\n\"1\" \"A\" 730\n\"2\" \"B b\" 2150\n\"3\" \"\" 4020.5\n",
           "\"mass\"\n\"1\" 730\n\"2\" 2150\n\"3\" 4020.5\n",
           "site\tmass\n1\tA\t730\n2\tB\t2150\n3\tC\t4020.5\n",
           "\"site\nname\",mass\n\"A\n\n#a, 1\",730\nB,2150\nC,4020.5\n",
           "mass,note\n730,\"\n2150,\"\n4020.5,\"a \"b\" c\"\n",
       }) {
    SCOPED_TRACE(text);
    EXPECT_THAT(parse_masses(text), ElementsAre(730, 2150, 4020.5));
  }
}

TEST_F(TableForms, ResolvesAmbiguousMarksFromOtherCells) {
  const std::vector<std::pair<std::string, std::vector<double>>> cases{
      {"n,mass\n1,730\n2,2.150\n", {730, 2.15}},        {"n\tmass\n1\t3.125\n2\t2.150\n", {3.125, 2.15}},
      {"n;mass\n0.5;730\n2;2.150\n", {730, 2.15}},      {"n;mass\n1;7,5\n2;2.150\n", {7.5, 2150}},
      {"n;mass\n0,5;730\n2;2,150\n", {730, 2.15}},      {"n,mass\n0.5,730\n2,\"2,150\"\n", {730, 2150}},
      {"n;mass\n1;1.000.000\n2;-2.150\n", {1e6, -2150}}};
  for (const auto& [text, expected] : cases)
    EXPECT_THAT(parse_masses(text), ElementsAreArray(expected)) << text;
}

TEST_F(TableForms, RejectsAmbiguousRowsAndNumbers) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"n;mass\n1;730\n2;2.150\n", ":3: in column \"mass\", \"2.150\" is ambiguous"},
      {"n\tmass\n1\t730\n2\t2.150\n", "write it as 2150 or as 2.1500"},
      {"mass\n73\n2.150\n", ":3: in column \"mass\", \"2.150\" is ambiguous"},
      {"n;mass\n1;7300,5\n2;2.150\n", "\"2.150\" has a decimal point"},
      {"n;mass\n1;7,5\n2;21.50,5\n", "\"21.50,5\" is not a finite number"},
      {"site,mass\nA,1\n#north,2\nC,3\n", ":3: \"#north,2\" may be a row or a comment"},
      {"site,mass\nA,1\nB,2\nA Total,3\nC,5\n", ":4: the row \"A Total,3\" appears to hold the total"},
      {"site,mass\nA,1\nB,2\nAverage,1.5\n", ":4: the row \"Average,1.5\" appears to hold the mean"},
      {"site,mass\nA,1\nB,2\nC,5\n,8\n", ":5: the row \",8\" appears to hold the total"},
      {"mass\n1.25\n20.5\n300\n321.75\n", ":5: the row \"321.75\" appears to hold the total"},
      {"n,mass\n1,2,5\n2,3,5\n", ":2: the row has 3 cells"}};
  for (const auto& test_case : cases) EXPECT_INPUT_ERROR(parse_masses(test_case.first), test_case.second);
  EXPECT_THAT(parse_masses("mass\n1\n2\n3\n6\n"), ElementsAre(1, 2, 3, 6));
}

TEST_F(TableForms, KeepsQuotedTextAndLineNumbers) {
  const DataTable table = parse_table("note,mass\n\"a, \"\"b\"\"\r\nc\",1\n5\" disk,2\n");
  EXPECT_THAT(table.find_column("note").texts, ElementsAre("a, \"b\"\nc", "5\" disk"));
  EXPECT_THAT(table.line_numbers, ElementsAre(1, 2, 4));
}

// Format 2 checkpoints fingerprint the text of a column with thousands separators, and the values of "b".
TEST_F(TableForms, IdentifiesColumnsOfPlainNumbers) {
  const DataTable table = parse_table("a;b;c\n1 250;1.250;x\n7;7;7\n");
  EXPECT_FALSE(has_plain_numbers(table.find_column("a")));
  EXPECT_TRUE(has_plain_numbers(table.find_column("b")));
  EXPECT_FALSE(has_plain_numbers(table.find_column("c")));
}

TEST_F(TableForms, DecompressesGzipWithinSizeLimit) {
  const std::string bytes =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xcb\x4d\x2c\x2e\xe6\x32"
      "\x1f\x26\x10\x00\xe8\xa8\x06\x2d\xcd\x00\x00\x00"s;  // "mass\n" and 100 times "7\n".
  EXPECT_EQ(parse_masses(bytes), std::vector<double>(100, 7));
  EXPECT_EQ(parse_masses(bytes + bytes).size(), 200);
  EXPECT_INPUT_ERROR(parse_masses(bytes.substr(0, bytes.size() - 5)), "d.csv: cannot decompress the file");
  EXPECT_INPUT_ERROR(TextFile(write_file("d.gz", bytes), 204), "exceeds the limit of 204 bytes");
  EXPECT_INPUT_ERROR(read_table(directory.get_path()), "cannot read the file");
}

TEST(ParseNumber, RoundsOutOfRangeValuesToInfinityOrZero) {
  for (const std::string& token :
       {"1e999"s, "+0.001D+999"s, "1e99999999999999999999"s, "1" + std::string(400, '0') + "e-5"})
    EXPECT_EQ(parse_number(token), INFINITY) << token;
  for (const std::string& token :
       {"1e-999"s, "100e-99999999999999999999"s, "0." + std::string(400, '0') + "1e5"})
    EXPECT_EQ(parse_number(token), 0) << token;
  EXPECT_EQ(parse_number("-1,5e999", ','), -INFINITY);
  EXPECT_TRUE(std::signbit(parse_number("-1e-999").value_or(1)));
  EXPECT_EQ(parse_number("5e-324"), 5e-324);
  EXPECT_FALSE(parse_number("1.5", ',') || parse_number("") || parse_number("1e999x") ||
               parse_number("0x10"));
}

}  // namespace
}  // namespace jaunt
