// Text files as people and tools write them. tests/e2e/test_files.py has the binary ones, from the real
// tools.
#include "tests/unit/formats/Outcome.h"

#include <gmock/gmock.h>

namespace mote::io {
namespace {

using abi::Scalar;
using testing::HasSubstr;

const abi::Description kProgram{
    .sets = {{.name = "dust",
              .record = {.fields = {{"x", Scalar::F32, {2}},
                                    {"v", Scalar::F32, {2}},
                                    {"F", Scalar::F64, {2, 2}},
                                    {"rest_mass", Scalar::F32},
                                    {"kind", Scalar::I32},
                                    {"on", Scalar::Bool},
                                    {.name = "copy", .type = Scalar::F32, .hidden = true}}}},
             {.name = "twins", .record = {.fields = {{"Jp", Scalar::F32}, {"jP", Scalar::F32}}}}},
    .grids = {
        {.name = "plane", .record = {.fields = {{"m", Scalar::F32}}}, .origin = {-1, 0}, .shape = {2, 3}},
        {.name = "line", .record = {.fields = {{"m", Scalar::F32}}}, .origin = {0}, .shape = {2}}}};
const abi::OwnerView kDust = kProgram.view(abi::OwnerId::set(0)),
                     kTwins = kProgram.view(abi::OwnerId::set(1));
const abi::OwnerView kPlane = kProgram.view(abi::OwnerId::grid(0)),
                     kLine = kProgram.view(abi::OwnerId::grid(1));

std::string outcome(std::string_view text, const abi::OwnerView &source = kDust, const char *name = "a.csv") {
  return outcomeOf(text, source, name);
}

TEST(Csv, EveryDialectGivesTheSameValues) {
  for (const char *text : {
           "x,y\n0.5,1\n2,-3\n",
           "2\n0.5 1\n2 -3\n",
           "2\t\n0.5\t1\n2   -3\n\n",
           "2,\nx,y\n0.5,1\n2,-3\n",
           "# x y\n2\n0.5 1\n2 -3\n",
           "! points\n2\n0.5 1 # the first\n2 -3 # the last\n",
           "2\nA short title\n0.5 1\n2 -3\n",
           "# material point coordinates\n0.5 1 0\n2 -3 0\n",
           "# kind = 3\n0.5 1 0\n2 -3 0\n",
           "x,y\nm,m\n0.5,1\n2,-3\n",
           "x;y;z;note\n[\u00b5m];(\u00b5m);-;\n0,5;1;0;a\n2;-3;0;b\n",
           "x [m] y [m]\n0.5 1\n2 -3\n",
           "# x y (in metres)\n0.5 1\n2 -3\n",
           "x,y\n-,-\n0.5,1\n2,-3\n",
           "#columns:y x\n1 0.5\n-3 2\n",
           "# the columns are y x\n1 0.5\n-3 2\n",
           "x\ty\n0.5 1\n2 \t-3\n",
           "# columns: x y\n0.5 1\n2 -3\n",
           "% Fields: y, x\n% units: m, m\n1,0.5\n-3,2\n",
           "# x y\n# kind and v are left on their defaults\n0.5 1\n2 -3\n",
           "VARIABLES = \"x\", \"y\"\n0.5,1\n2,-3\n",
           "Unnamed: 0,x,y\n0,0.5,1\n1,2,-3\n",
           "\"x\" \"y\"\n\"7\" 0.5 1\n\"top\" 2 -3\n",
           "x\ty\n1\t0.5\t1\n2\t2\t-3\n",
           "x y\n5.0D-01 1d0\n0.2D+01 -3.0D0\n",
           "Step;Np\n0;2\n\nPos.x [m];Pos.y [m];\n0.5;1;\n2;-3;\n",
           "x,y,note\n0.5,1,5\" pipe\n2,-3,\"a\n1,b\"\n",
           "X,Y\r\n0.5,1\r\n2,-3",
           "x,y\r0.5,1\r2,-3\r",
           "\xEF\xBB\xBFx,y\n.5,+1\n2.,-3E0\n",
           "y,x\n1,0.5\n-3,2\n",
           "x,y,Z\n0.5,1,0\n2,-3,-0.0\n",
           "x;y\n0,5;1\n2;-3\n",
           "sep=;\nx;y;;\n0,5;1;;\n;;;\n2;-3;;\n",
           "x\ty\n0,5\t1\n2\t-3\n",
           "x;y\n0.500;1.000\n2.000;-3.000\n",
           "x\u00a0,y\n0.5,1\n2,-3\n",
           "x|y\n0.5|1\n2|-3\n",
           "\"x\",\"y\"\n\"0,5\",\"1\"\n\"2\",\"-3\"\n",
           " x , y \n\n 0.5 , 1 \n  \n 2 , -3 \n\n",
           "Positions x and y\nCount,2\n\nx,y\n0.5,1\n2,-3\n",
           "2\nA title\nx y\n0.5 1\n2 -3\n",
           "# x y\n5.0e-01 1.0e+00\n# remark\n  2\t -3\n",
           "# x y\n0.5,1\n2,-3\n",
           "# by x\n# x,y\n0.5,1\n#7,7\n2,-3\n",
           "//X,Y,Z\n0.5,1,0\n2,-3,0\n",
           ",x,y\n0,0.5,1\n1,2,-3\n",
           "#,x,y\n1,0.5,1\n2,2,-3\n",
           "colour,x,y\n#ff0000,0.5,1\n#000000,2,-3\n",
           "note,x,y,copy\n\"a,\n\"\"b\"\"\",0.5,1,a\n,2,-3,b\n",
           "\"Points:0\",\"Points:1\",\"Points:2\",Points_Magnitude\n0.5,1,0,9\n2,-3,0,9\n",
           "x (m),y [m]\n0.5,1\n2,-3\n",
           "x_0,x_1,X_0,X_1\n0.5,1,7,7\n2,-3,7,7\n",
           "0.5,1\n2,-3\n",
           "# drawn freehand\n0.5 1 0\n# x is next\n2 -3 0\n",
       })
    EXPECT_EQ(outcome(text), "x 0.5 1 2 -3;") << text;
}

TEST(Csv, EntriesHaveManySpellings) {
  for (const std::string header : {"v_0,v_1", "v:0,v:1", "vx,vy", "V_X,V_Y", "v[0],v[1]", "v.x,v.y", "v0,v1",
                                   "v_1,v_2", "v(1),v(2)", "vx (m/s),vy (m/s)"})
    EXPECT_EQ(outcome(header + "\n1,2\n"), "v 1 2;") << header;
  for (const std::string header : {"F_0_0;F_1_0;F_0_1;F_1_1", "F:0;F:2;F:1;F:3", "F00;F10;F01;F11",
                                   "F11;F21;F12;F22", "Fxx;Fyx;Fxy;Fyy", "F[0,0];F[1,0];F[0,1];F[1,1]"})
    EXPECT_EQ(outcome(header + "\n1;3;2;4\n"), "F 1 2 3 4;") << header;
}

TEST(Csv, ValuesTakeTheFieldsType) {
  EXPECT_EQ(outcome("ID,Rest Mass,kind,on\n7,1e-60,3.000e+00,TRUE\n2,-inf,-4,0\n"),
            "at 7 2;rest_mass 0 -inf;kind 3 -4;on 1 0;");
  EXPECT_EQ(outcome("rest_mass\n1.250\n"), "rest_mass 1.25;");
  EXPECT_EQ(outcome("x,y\n"), "x;");
  EXPECT_EQ(outcome("F:0 F:1 F:2 F:3\n0.1-100 1D300 -.5d-1 1\n"), "F 1e-101 1e+300 -0.05 1;");
}

TEST(Csv, FaultsAreNamedWithTheirPlace) {
  for (const auto &[text, expected] : std::vector<Case>{
           {"", "cannot load `dust` from a.csv: the file is empty"},
           {"x,y\n1,2\n\n3,abc\n", "line 4, column `y`: `abc` is not a number"},
           {"x,y\nm,m\ns,s\n1,2\n", "line 3, column `x`: `s` is not a number"},
           {"x [mm],y (m)\n1,2\n", "`x [mm]` is in `mm` but `y (m)` is in `m`"},
           {"x,y\nmm,m\n1,2\n", "`x` is in `mm` but `y` is in `m`"},
           {"x,y\nNA,NA\n1,2\n", "line 2, column `x`: `NA` is not a number"},
           {"x,y\n1 m,2 m\n1,2\n", "line 2, column `x`: `1 m` is not a number"},
           {"x,y\nm,2\n1,2\n", "line 2, column `x`: `m` is not a number"},
           {"3\n1 2\n3 4\n", "line 1 gives a count of 3, but there are 2 rows"},
           {"1\nx y\n1 2\n3 4\n", "line 1 gives a count of 1, but there are 2 rows"},
           {"1\n1 2\n1\n3 4\n", "line 3: a second snapshot starts here"},
           {"# x y\n1 2\n# x y\n3 4\n", "line 3: a second snapshot starts here"},
           {"2\n0.5\n0.7\n", "line 1: 2 may be the number of rows below, or a row"},
           {"0,1,2\n0.5,1.0,0.0\n", "line 1 may number the columns"},
           {"V1 V2\n1 2\n", "`V1` is what R calls a column with no name"},
           {"# force x y\n1 2\n", "the row's width is 2"},
           {"# velocity: x y\n1 2\n", "the row's width is 2"},
           {"x y\n1 5 6\n4 5 6\n", "line 3: the row has a cell more than the header"},
           {"x,y,a\n1,2,\"big\" one\n3,4,b\n5,6,\"c\"\n",
            "line 2: a quote is never closed before the row on line 3"},
           {"a,x,y\nb,1,2\n\",3,4\n\",5,6\n", "line 3: a quote is never closed before the row on line 4"},
           {"x y\n1.0D 2\n", "`1.0D` is not a number"},
           {"x,y\n1,2\n3,\x1b[0m\n", "`\\x1b[0m` is not a number"},
           {"x,y\n1,2\n,4\n", "line 3, column `x`: the value is missing"},
           {"x,y\n1,2\n#N/A,4\n", "line 3, column `x`: `#N/A` is not a number"},
           {"x,y\n#N/A,4\n1,2\n", "line 2, column `x`: `#N/A` is not a number"},
           {"x,y\n1,2\n3", "line 3: the row's width is 1, but the table has 2"},
           {"x,y\n1,5,2,5\n", "line 2: the row's width is 4"},
           {"x,y\n1,2\nx,y\n3,4\n", "line 3, column `x`: `x` is not a number"},
           {"x,y\n1,\nx,y\n3,4\n", "line 2, column `y`: the value is missing"},
           {"1,2\nx,y\n3,4\n", "line 1: a row of numbers comes before the header"},
           {"kind,a\nb,on\n1,1\n", "line 2, column `kind`: `b` is not a number"},
           {"x,y,note\n1,2,\"a\n3,4,b\n", "line 2: a quote is never closed"},
           {"kind\n1.5\n", "line 2, column `kind`: 1.5 is not a whole number"},
           {"kind\n2147483648\n", "2147483648 is out of range for an `i32`"},
           {"kind\nnan\n", "nan is out of range"},
           {"rest_mass\n1e39\n", "1e+39 is out of range for an `f32`"},
           {"on\n2\n", "2 is neither 0 nor 1"},
           {"x,y,z\n1,2,0\n1,2,3\n",
            "line 3, column `z`: `x` is 2-D, so a further coordinate must be 0, not 3"},
           {"x,y,vx\n1,2,3\n", "`vx` gives a part of `v`, but nothing gives `v[1]`"},
           {"x,y,v\n1,2,3\n", "`v` has one value for each particle, but `v` has 2 values"},
           {"v_0,v_1,v_7\n1,2,3\n", "`v_7` is no entry of `v`"},
           {"vx,vy,v_0\n1,2,3\n", "`vx` and `v_0` both give `v[0]`"},
           {"kind,kind\n1,2\n", "`kind` and `kind` both give `kind`"},
           {"id,kind\n5,1\n3,1\n5,1\n", "line 4: id 5 is also at line 2"},
           {"id,kind\n-1,1\n", "line 2: id -1 is outside 0 to 2147483646"},
           {"a,b\n1,2\n", "no name matches a field: the file has `a`, `b`, and `dust` has `x`, `v`"},
           {"# a b\n1 2\n", "no name matches a field"},
           {"id\n1\n", "no name matches a field"},
           {"1,2,3,4\n", "4 columns are too many for `x`"},
           {"x;y\n1.234;0,5\n", "line 2 has `0,5` but line 2 has `1.234`"},
           {"x;y\n1.234,5;0\n", "`1.234,5` is not a number; write it without separators"},
           {"x\ty\n1,234\t7\n", "line 2: the mark in `1,234` may separate decimals or thousands"},
           {"x;y\n7;2.000\n", "line 2: the mark in `2.000` may separate decimals or thousands"},
           {"kind\n\u22121\n", "is not a number: it has characters outside ASCII"},
           {"\xFF\xFEx", "UTF-16"},
           {"x,y\n1,2\n" + std::string(5 << 20, '1'), "line 3: the row is longer than the limit"},
       })
    EXPECT_THAT(outcome(text), HasSubstr(expected)) << text.substr(0, 80);
}

TEST(Limits, AreNamedWhenPassed) {
  const auto repeated = [](std::string_view text, int count) {
    return fmt::format("{}", fmt::join(std::vector(count, text), ""));
  };
  EXPECT_EQ(outcome(repeated("title\n", 100) + "kind\n1\n"), "kind 1;");
  EXPECT_THAT(outcome(repeated("title\n", 101) + "kind\n1\n"),
              HasSubstr("no header among the first 101 lines"));
  EXPECT_THAT(outcome("kind" + repeated(",a", 65'536)), HasSubstr("65537 columns, and the limit is 65536"));
  const std::string npy = "\x93NUMPY\x02\x01";
  EXPECT_THAT(outcome(npy + "\x01\x01\x01\x01", kDust, "a.npy"), HasSubstr("the limit is 1048576"));
  EXPECT_THAT(outcome(npy + std::string("\x20\0\0\0", 4) + repeated("(", 32), kDust, "a.npy"),
              HasSubstr("nested too deeply"));
}

TEST(Csv, CaseDecidesBetweenFieldsThatDifferInNothingElse) {
  EXPECT_EQ(outcome("jP,Jp\n1,2\n", kTwins), "Jp 2;jP 1;");
  EXPECT_THAT(outcome("jp\n1\n", kTwins), HasSubstr("`jp` could be `Jp` or `jP`"));
  EXPECT_THAT(outcome("5\n2\n", kTwins), HasSubstr("the values have no names"));
}

TEST(Csv, RowsOfAGridNameTheirCells) {
  EXPECT_EQ(outcome("i,j,m\n0,2,5\n-1,0,6\n", kPlane), "at 0 2 -1 0;m 5 6;");
  EXPECT_THAT(outcome("i,j,m\n1,2,5\n", kPlane),
              HasSubstr("line 2: cell [1, 2] is outside the grid, which runs from [-1, 0] to [0, 2]"));
  EXPECT_THAT(outcome("i,j,m\n0,2,5\n0,2,6\n", kPlane), HasSubstr("line 3: cell [0, 2] is also at line 2"));
  EXPECT_THAT(outcome("m\n5\n", kPlane), HasSubstr("nothing says which cell a row is"));
  EXPECT_EQ(outcome("5\n6\n", kLine), "m 5 6;");
  EXPECT_THAT(outcome("m\n5\n", kLine), HasSubstr("the grid has 2 cells, but the rows give 1"));
}

TEST(Ply, OtherElementsAndListsAreSkipped) {
  EXPECT_EQ(
      outcome("ply\r\nformat ascii 1.0\r\ncomment element vertex 9\r\nobj_info a\r\nelement camera 1\r\n"
              "property float x\r\nelement nothing 99999999999999\r\nelement vertex 2\r\n"
              "property double Y\r\nproperty list uchar int near\r\nproperty float32 X\r\nend_header\r\n"
              "9\r\n1 2 7 7 0.5\r\n\r\n-3 0 2 \r\n",
              kDust, "a.PLY"),
      "x 0.5 1 2 -3;");
}

TEST(Ply, FaultsAreNamedWithTheirPlace) {
  const std::string text = "ply\nformat ascii 1.0\n", binary = "ply\nformat binary_big_endian 1.0\n";
  const std::string two = "element vertex 2\nproperty float kind\n", end = "end_header\n";
  for (const auto &[bytes, expected] : std::vector<Case>{
           {"solid\n", "line 1: a PLY file starts with `ply`"},
           {text + two, "the file ends before `end_header`"},
           {text + "property float x\n", "line 3: `property` does not belong here"},
           {text + "element vertex -1\n", "line 3: `-1` is not a count"},
           {text + "element vertex 1\nproperty real x\n", "line 4: `real` is not a PLY type"},
           {text + end, "must have one `element vertex`"},
           {text + two + "property list uchar float v\n" + end, "property `v` is a list"},
           {text + two + end + "1000\n", "cut short after 1 of 2 rows"},
           {text + two + end + "1\n2\n3\n", "line 8: there are more rows than the header declares"},
           {text + two + end + "1 2\n3\n", "line 6: there are more values"},
           {text + two + end + "1\n2.5\n", "line 7, property `kind`: 2.5 is not a whole number"},
           {binary + two + end + "KKKK????", "row 1 of element `vertex`, property `kind`: 0.747"},
           {binary + two + end + "KKKKKKKKKKKK", "4 bytes more than the header declares"},
           {binary + "element vertex 2000000000\nproperty int kind\n" + end + "KKKK",
            "declares 2000000000 of element `vertex`, but only 4 bytes are left"},
           {binary + two + "element face 1\nproperty list int int a\n" + end + "KKKKKKKKKKKK",
            "a list of 1263225675 items does not fit"},
       })
    EXPECT_THAT(outcome(bytes, kDust, "a.ply"), HasSubstr(expected)) << bytes;
}

} // namespace
} // namespace mote::io
