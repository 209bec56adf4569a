#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "core/format.hpp"
#include "core/random.hpp"
#include "formats/graph_file.hpp"
#include "formats/sdpa_file.hpp"
#include "jaunt/error.hpp"
#include "support/shared_temporary_directory.hpp"

namespace jaunt {
namespace {

class ProblemFile : public testing::Test {
 protected:
  std::filesystem::path write_file(const std::string& text, const std::string& file_name) const {
    std::filesystem::remove(directory_ /
                            file_name);  // Truncating an existing file would block on a disk flush.
    std::ofstream(directory_ / file_name) << text;
    return directory_ / file_name;
  }

  /// Returns the graph in `text` as "VERTEX_COUNT: a-b:weight ...", or the InputError message.
  std::string parse_and_format_graph(const std::string& text, const std::string& file_name = "g.txt",
                                     GraphFormat format = {}) const {
    try {
      const auto [graph, names, messages] = read_graph(write_file(text, file_name), format);
      std::string description = format_text("{}:", graph.get_vertex_count());
      for (std::size_t v = 0; v < graph.get_vertex_count(); ++v) {
        for (auto e = graph.row_offsets[v]; e < graph.row_offsets[v + 1]; ++e) {
          if (std::cmp_less(v, graph.neighbors[e]))
            description += format_text(" {}-{}:{}", names[v], names[graph.neighbors[e]], graph.weights[e]);
        }
      }
      return description;
    } catch (const InputError& error) {
      return error.what();
    }
  }

  /// Returns the SDP in `text` as "ROW_COUNT: right-hand sides... matrix(row,column):value ...", or the
  /// InputError message.
  std::string parse_and_format_program(const std::string& text) const {
    try {
      SemidefiniteProgram program = read_sdpa(write_file(text, "p.dat-s"));
      program.canonicalize_entries();
      std::string description = format_text("{}:", program.row_count);
      for (const double target : program.right_hand_sides) description += format_text(" {}", target);
      for (const auto& [matrix, row, column, value] : program.entries)
        description += format_text(" {}({},{}):{}", matrix, row, column, value);
      return description;
    } catch (const InputError& error) {
      return error.what();
    }
  }

 private:
  SharedTemporaryDirectory directory_;
};

const std::vector<std::string> kWeightedGraphTexts{
    "4 3\n1 2 0.5\n2 3 -2\n3 4 1",
    "My graph\n\n4 3 \r\n1\t2\t0.5\r\n\r\n2\t3\t-2\r\n3\t4\t1\r\n",
    "# comment\n3 4 1\n1 2 0.5\n2 3 -2\n",
    "1 2 0,5\n2 3 -2\n3 4 1\n",
    "source,target,weight\n1,2,0.5\n2,3,-2\n,,\n3,4,+1\n",
    "Edges of 2024;;\nWeight;From;To\n0,5;1;2\n-2;2;3\n1;3;4\n",
    "\"a\",\"b\",\"strength of tie\"\n\"1\",\"2\",\"0,5\"\n\"2\",\"3\",\"-2\"\n\"3\",\"4\",\"1\"\n",
    "Source,Target,Type,Id,Weight\n1,2,Undirected,0,0.5\n2,3,Undirected,1,-2\n3,4,Undirected,2,1\n",
    "%%MatrixMarket matrix coordinate real symmetric\n% note\n4 4 4\n2 1 .5\n3 2 -2\n4 3 1\n4 4 7\n",
    "%%MatrixMarket matrix coordinate real general\n4 4 6\n2 1 .5\n3 2 -2\n4 3 1\n1 2 .5\n2 3 -2\n3 4 1\n",
    "c note\np edge 4 3\ne 1 2 0.5\ne 2 3 -2\ne 3 4\n",
    ",from,to,weight\n0,1,2,0.5\n1,2,3,-2\n2,3,4,1\n",
    ",0,1,2\n0,1,2,0.5\n1,2,3,-2\n2,3,4,1\n",
    "\tfirst stop\tlast stop\tload\n0\t1\t2\t0.5\n1\t2\t3\t-2\n2\t3\t4\t1\n",
    "0,1,2\n1,2,0.5\n2,3,-2.0\n3,4,1.0\n",
    "\"\",\"X1\",\"X2\",\"X3\"\n\"1\",1,2,0.5\n\"2\",2,3,-2\n\"3\",3,4,1\n",
    "\"V1\" \"V2\" \"V3\"\n\"7\" 1 2 0.5\n\"4\" 2 3 -2\n\"9\" 3 4 1\n",
    "from to weight\n1 1 2 0.5\n2 2 3 -2\n3 3 4 1\n",
    "similarity,year,src,dst\n0.5,1990,1,2\n-2,1991,2,3\n1,1995,3,4\n",
    "protein1 protein2 experiments combined_score\n1 2 7 0.5\n2 3 7 -2\n3 4 8 1\n",
    "from,to,cost,weight\n1,2,9,0.5\n2,3,9,-2\n3,4,9,1\n",
    "from,to,load\n1,2,0.5\nfrom,to,load\n2,3,-2\n3,4,1\n",
    "from,to,weight,note\n1,2,0.5,\"a\nb\"\n2,3,-2,\"c\n\nd, e\"\n3,4,1,\n",
    "# weight source target\n0.5 1 2\n-2 2 3\n1 3 4\n",
    "1 2 {'weight': np.float64(0.5)}\n2 3 {'tag': \"it's, 'weight': 9\", 'weight': -2}\n3 4 {}\n",
    "1,2,{'at': (1, 2), 'capacity': 0.5}\n2,3,{'capacity': -2}\n3,4,{'capacity': 1}\n",
    "% note\n4 3 011 2\n7 7 2 0.5\n7 7 1 0.5 3 -2\n7 7 2 -2 4 1\n7 7 3 1\n"};
const std::string kSdpaText =
    "\"a title\n2 =mdim\n2 =nblocks\n{2, -1}\n{+1.0,\n-2}\n0 1 1 2 0.5\n0 1 2 1 0.5\n1 1 1 1 1\n2 2 1 1 "
    "3d0\n";

TEST_F(ProblemFile, ReadsSameGraphInEveryFormat) {
  for (const std::string& text : kWeightedGraphTexts)
    EXPECT_EQ(parse_and_format_graph(text), "4: 1-2:0.5 2-3:-2 3-4:1") << text;
}

TEST_F(ProblemFile, PreservesVertexNames) {
  EXPECT_EQ(parse_and_format_graph("70 5\n5 900\n"), "3: 5-70:1 5-900:1");
  EXPECT_EQ(parse_and_format_graph("0.0e+00,1\n1.0,2\n"), "3: 0-1:1 1-2:1");
  EXPECT_EQ(parse_and_format_graph("007 7\n7 -1\n"), "3: 007-7:1 7--1:1");
  EXPECT_EQ(parse_and_format_graph("3 2\n0 1 1\n1 2 1\n"), "3: 0-1:1 1-2:1");
  EXPECT_EQ(parse_and_format_graph("from,to\nNew York,\"a,\"\"b\"\n<b>x,=1+1\n"),
            "4: New York-a,\"b:1 <b>x-=1+1:1");
  EXPECT_EQ(parse_and_format_graph("New York\tLos Angeles\nLos Angeles\tRome\n"),
            "3: New York-Los Angeles:1 Los Angeles-Rome:1");
  EXPECT_EQ(parse_and_format_graph("u v\nv w\n"), "3: u-v:1 v-w:1");
  EXPECT_EQ(parse_and_format_graph("a b\nb c\nc 1\n1 2\n2 3\n"), "6: a-b:1 b-c:1 c-1:1 1-2:1 2-3:1");
  EXPECT_EQ(parse_and_format_graph("left right\n1 2\n"), "2: 1-2:1");
}

TEST_F(ProblemFile, DoesNotReadIndexOrMetadataAsWeights) {
  for (const char* text :
       {",left,right\n0,5,6\n1,6,7\n", ",0,1\n0,5,6\n1,6,7\n", "\"a\" \"b\"\n\"1\" 5 6\n\"2\" 6 7\n",
        "from,to,year\n5,6,1990\n6,7,1991\n", "a,b,time\n5,6,1600000000\n6,7,1600000060\n",
        "n,from,to\n1,5,6\n2,6,7\n", "from,to,edge_id\n5,6,31\n6,7,17\n",
        "# src dst timestamp\n5 6 3\n6 7 4\n", "5 6 {}\n6 7 {'color': 'red', 'year': 1990}\n"})
    EXPECT_EQ(parse_and_format_graph(text), "3: 5-6:1 6-7:1") << text;
  EXPECT_EQ(parse_and_format_graph("from,to,time\n5,6,12\n6,7,30\n"), "3: 5-6:12 6-7:30");
}

TEST_F(ProblemFile, DistinguishesHeaderFromFirstEdge) {
  for (const char* text :
       {"0,1\nx,y\ny,z\n", "city_a,city_b\nx,y\ny,z\n", ",p,q\n0,x,y\n1,y,z\n", "x,y\n#x,z\n#my,note\ny,z\n"})
    EXPECT_EQ(parse_and_format_graph(text), "3: x-y:1 y-z:1") << text;
  EXPECT_EQ(parse_and_format_graph("0,1,2\n1,2,3\n"), "3: 0-1:2 1-2:3");
  EXPECT_EQ(parse_and_format_graph("gene1,gene2\ngene3,gene4\n"), "4: gene1-gene2:1 gene3-gene4:1");
  EXPECT_EQ(parse_and_format_graph("from,to,weight\nup,to,2\nto,me,3\n"), "3: up-to:2 to-me:3");
}

TEST_F(ProblemFile, ResolvesAmbiguousWeightsFromOtherWeights) {
  for (const char* text :
       {"1;2;2.150\n2;3;7,5\n", "1,2,\"2,150\"\n2,3,7.5\n", "1\t2\t2\u00A0150\n2\t3\t7,5\n"})
    EXPECT_EQ(parse_and_format_graph(text), "3: 1-2:2150 2-3:7.5") << text;
  for (const char* text : {"1;2;2,150\n2;3;7\n", "1 2 2.150\n2 3 7\n", "1,2,2.150\n2,3,7\n"})
    EXPECT_EQ(parse_and_format_graph(text), "3: 1-2:2.15 2-3:7") << text;
}

TEST_F(ProblemFile, CountsMatrixThatIsSymmetricUpToRoundingOnce) {
  const std::string banner = "%%MatrixMarket matrix coordinate ";
  EXPECT_EQ(parse_and_format_graph(banner + "real general\n2 2 2\n1 2 1048575.5\n2 1 1048576.5\n"),
            "2: 1-2:1048576");
  EXPECT_EQ(parse_and_format_graph(banner + "unsigned-integer general\n2 2 2\n1 2 1000\n2 1 1001\n"),
            "2: 1-2:2001");
}

TEST_F(ProblemFile, DistinguishesCountsHeaderFromEdge) {
  EXPECT_EQ(parse_and_format_graph("5 0\n"), "5:");
  EXPECT_EQ(parse_and_format_graph("1 2\n"), "2: 1-2:1");
  EXPECT_EQ(parse_and_format_graph("5 2\n1 2\n2 3\n"), "5: 1-2:1 2-3:1");
  EXPECT_EQ(parse_and_format_graph("5 2\n1 2\n2 3\n", "g.txt", GraphFormat::edges), "4: 1-2:1 2-3:1 2-5:1");
  EXPECT_EQ(parse_and_format_graph("3 3\n2 3\n1 3\n1 2\n"), "3: 1-2:1 1-3:1 2-3:1");
  EXPECT_EQ(parse_and_format_graph("4 1\n\n3\n2\n\n", "g.graph"), "4: 2-3:1");
  EXPECT_EQ(parse_and_format_graph("4 1\n\n3\n2\n", "g.graph.gz"), "4: 2-3:1");
}

TEST_F(ProblemFile, ReportsLineAndCauseOfGraphErrors) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", ":1: the file lists no vertex"},
      {"4 3\n1 2 1\n2 3 1\n",
       ":1: the header declares 3 edges, but the file has 2; it seems to be truncated"},
      {"4 3\n1 2 1\n2 3 1\n3 4", ":4: expected two vertices and a weight"},

      {"source,target\n", ":1: no edge follows"},
      {"800 1600\n", "truncated"},
      {"9 20\n1 2\n2 3\n", "truncated"},
      {"99999999999 1\n1 2 1\n", ":1: the vertex count must be from 0 to 100000000"},
      {"99999999999 99999999999999\n", ":1: the vertex count must be"},
      {"-4 1\n1 2 1\n", ":1: expected two vertices and a weight"},
      {"3 1\n1 4 1\n", ":2: a vertex must be from 0 to 3, but is 4"},
      {"1 2 1\n2 3 nan\n3 4 1\n", ":2: the weight must be a finite number"},
      {"a b x\nb c 1\nc a 1\n", ":1: the weight must be a finite number"},
      {"1 2 1,234\n", "may be a decimal or a thousands separator"},
      {"1 2 1 5\n2 3 1 6\n", "add a header"},
      {"a;b;730\nb;c;2.150\n", ":2: the weight \"2.150\" is ambiguous"},
      {"from,to,kind,load\n1,2,x,5\n2,3,y,9\n", ":1: \"load\" may hold the edge weights"},
      {"from,to,load\n1,2,5\n2,3,NA\n3,4,6\n", ":3: the weight must be a finite number"},
      {"0,1,2\n0,1,5\n1,2,6\n", ":1: \"0,1,2\" may be an edge or the default header of pandas"},
      {"a b\nb c 2\nc a 3\n", ":1: expected two vertices and a weight"},
      {"a,#b\n#b,c\nc,a\n", ":2: \"#b,c\" may be an edge or a comment"},
      {"1,2\n#N/A,3\n3,4\n", ":2: \"#N/A,3\" may be an edge or a comment"},
      {"1 2 {'weight': 2}\n2 3 {'weight': 2}\n3 4 {'weight': 1", ":3: expected edge attributes"},
      {"1,2,3\n2,3,4\n3,4,\"5", ":3: unterminated quoted field"},
      {"%%MatrixMarket matrix array complex general\n2 2\n", ":1: a graph must be a matrix that is real"},
      {"%%MatrixMarket matrix coordinate pattern general\n2 3 0\n",
       ":2: the matrix of a graph must be square"},
      {"%%MatrixMarket matrix coordinate pattern general\n", "truncated"},
      {"p edge 9 5\ne 1 2\n", ":1: the header declares 5 edges"},
      {"p edge 9 4\ne 1 2\ne 2 3\n", ":1: the header declares 4 edges"}};
  for (const auto& [text, expected_message] : cases)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, expected_message, parse_and_format_graph(text)) << text;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "truncated",
                      parse_and_format_graph("3 3\n2 3\n1 3\n", "g.graph"));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "both endpoints",
                      parse_and_format_graph("3 1\n2\n3\n\n", "g.graph"));
}

TEST_F(ProblemFile, ReadsSdpaAndReportsErrors) {
  EXPECT_EQ(parse_and_format_program(kSdpaText), "3: 1 -2 0(0,1):0.5 1(0,0):1 2(2,2):3");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "truncated"},
      {"2\n1\n2\n1.0", "truncated"},
      {"2\n1\n2\n1 1\n1 1 1 1 1\n", "constraint 2 has no entries"},
      {"1\n1\n2\n1\n1 1 1", ":5: expected a matrix, a block"},
      {"1\n1\n99999999999\n", ":3: a block size must be"},
      {"999999999\n1\n2\n1\n", "truncated"},
      {"1\n1\n2\n1,5\n", ":4: the list of right-hand sides"},
      {"1\n1\n2\n1\n1 1 1 3 1\n", ":5: the column must be from 1 to 2"},
      {"1\n1\n-2\n1\n1 1 1 2 1\n", ":5: this entry is off the diagonal"},
      {"1\n1\n2\n1\n1 1 1 2 1\n1 1 2 1 2\n", ":6: duplicate of the entry on line 5"}};
  for (const auto& [text, expected_message] : cases)
    EXPECT_PRED_FORMAT2(testing::IsSubstring, expected_message, parse_and_format_program(text)) << text;
}

// An exception other than InputError fails the test, as does an invalid memory access under the sanitizers.
TEST_F(ProblemFile, ParsesOrRejectsMutatedFiles) {
  constexpr std::string_view kMutationCharacters = "0123 \n\n\t,;\"#%-.epc";
  for (int trial = 0; trial < 4000; ++trial) {
    RandomStream random(RandomKey(1), trial);
    std::string text =
        trial % 4 == 0 ? kSdpaText : kWeightedGraphTexts[random.draw_index(kWeightedGraphTexts.size())];
    for (auto edit_count = 1 + random.draw_index(4); edit_count > 0; --edit_count) {
      text.replace(random.draw_index(text.size() + 1), random.draw_index(1 << random.draw_index(7)),
                   random.draw_index(2), kMutationCharacters[random.draw_index(kMutationCharacters.size())]);
    }
    EXPECT_NO_THROW(trial % 4 == 0
                        ? parse_and_format_program(text)
                        : parse_and_format_graph(text, "g.txt",
                                                 static_cast<GraphFormat>(trial % 2 * random.draw_index(6))))
        << text;
  }
}

}  // namespace
}  // namespace jaunt
