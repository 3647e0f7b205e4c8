// LAMMPS dumps and XYZ files.
#include "tests/unit/formats/Outcome.h"

#include <gmock/gmock.h>

namespace mote::io {
namespace {

using abi::Scalar;
using testing::HasSubstr;

const abi::Record kAtom{.fields = {{"x", Scalar::F64, {3}}, {"v", Scalar::F64, {3}}}};
const abi::OwnerView kAtoms{.name = "atoms", .record = &kAtom};

std::string dump(const char *atoms, const char *box = "pp pp pp\n-1 3\n0 8\n10 12") {
  return fmt::format(
      "ITEM: UNITS\nsi\nITEM: TIMESTEP\n5\nITEM: NUMBER OF ATOMS\n1\nITEM: BOX BOUNDS {}\nITEM: ATOMS {}\n",
      box, atoms);
}
std::string loadDump(const std::string &text) { return outcomeOf(text, kAtoms, "dump.melt"); }
std::string loadXyz(const std::string &text) { return outcomeOf(text, kAtoms, "a.xyz"); }

TEST(Lammps, EveryKindOfCoordinateGivesThePosition) {
  for (const char *atoms : {"id type x y z \n7 1 0 4 12 ", "id xu yu zu\n7 0 4 12",
                            "id type xs ys zs ix iy iz\n7 1 0.25 0.5 1 0 1 0",
                            "zsu ysu xsu id element\n1 0.5 0.25 7 C", "id xu yu zu x y z\n7 4 4 12 0 4 12"})
    EXPECT_EQ(loadDump(dump(atoms)), "at 7;x 0 4 12;") << atoms;
  EXPECT_EQ(loadDump(dump("x y z vx vy vz\n1 2 3 4 5 6")), "x 1 2 3;v 4 5 6;");
}

TEST(Lammps, ScaledCoordinatesFollowATiltedBox) {
  // The edges are (4, 0, 0), (1, 8, 0) and (-2, -1, 2), from (0, 0, 10).
  for (const char *box :
       {"xy xz yz pp pp pp\n-2 5 1\n-1 8 -2\n10 12 -1", "abc origin pp pp pp\n4 0 0 0\n1 8 0 0\n-2 -1 2 10"})
    EXPECT_EQ(loadDump(dump("xs ys zs\n0.25 0.5 1", box)), "x -0.5 3 12;") << box;
}

TEST(Lammps, FaultsAreNamedWithTheirPlace) {
  const std::string whole = dump("x y z\n1 2 3");
  for (const auto &[text, expected] :
       std::vector<Case>{{whole + whole, "line 13: a second snapshot starts here"},
                         {dump("x y z"), "line 6 gives a count of 1, but there are 0 rows"},
                         {dump("xs ys zs\n0 a 0"), "line 12: `a` is not a number"},
                         {dump("x y z\n1 2 3", "pp pp pp\n0 1\n0 b\n0 1"), "line 9: `b` is not a number"},
                         {"ITEM: ATOMS xs ys zs\n0 0 0\n", "there is no `ITEM: BOX BOUNDS`"},
                         {"ITEM: TIMESTEP\n0\n", "the dump ends without `ITEM: ATOMS`"}})
    EXPECT_THAT(loadDump(text), HasSubstr(expected)) << text;
}

TEST(Xyz, AnyTitleAndElementGiveThePositions) {
  for (const std::string title : {"", "water", "-76.4", "0 1", "x y z", "# positions in Angstrom",
                                  "Atoms. Timestep: 0", "a \"quote", "type x y z"})
    for (const std::string rows : {"O 0.5 1 2\nH\t3 4 5\n", "8 0.5 1 2\n1 3 4 5\n"})
      EXPECT_EQ(loadXyz("2\n" + title + "\n" + rows), "x 0.5 1 2 3 4 5;") << title << rows;
  for (const char *cloud : {"0.5 1 2\n3 4 5\n", "2\n0.5 1 2\n3 4 5\n", "0.5 1 2 255\n3 4 5 0\n"})
    EXPECT_EQ(loadXyz(cloud), "x 0.5 1 2 3 4 5;") << cloud;
}

TEST(Xyz, FurtherColumnsNeedNames) {
  EXPECT_EQ(loadXyz("1\nLattice=\"1 0 0 0 1 0 0 0 1\" Properties=species:S:1:pos:R:3:Z:I:1:velo:R:3 "
                    "Time=0\nC 1 2 3 6 4 5 6\n"),
            "x 1 2 3;v 4 5 6;");
  const char *unnamed = "1\n\nC 1 2 3 4 5 6\n";
  EXPECT_THAT(loadXyz(unnamed), HasSubstr(R"(add `v = ["column 5", "column 6", "column 7"]`)"));
  EXPECT_EQ(outcomeOf(unnamed, kAtoms, "a.xyz", {{"v", {"column 5", "column 6", "column 7"}}}),
            "x 1 2 3;v 4 5 6;");
}

TEST(Xyz, FaultsAreNamedWithTheirPlace) {
  for (const auto &[text, expected] :
       std::vector<Case>{{"1\n\nC 1 2 3\n1\n\nC 1 2 4\n", "line 4: a second snapshot starts here"},
                         {"2\n\nC 1 2 3\n", "line 1 gives a count of 2, but there are 1 rows"},
                         {"7 0.5 1 2\n", "4 columns are too many for `x`"},
                         {"1\nProperties=pos:R\n1 2 3\n", "`pos` in the title's `Properties` needs"}})
    EXPECT_THAT(loadXyz(text), HasSubstr(expected)) << text;
}

} // namespace
} // namespace mote::io
