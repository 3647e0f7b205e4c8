// Which columns fill which fields, and which may be left over.
#include "tests/unit/formats/Outcome.h"

#include <gmock/gmock.h>

namespace mote::io {
namespace {

using abi::Scalar;
using testing::HasSubstr;

abi::Field scalar(const char *name) { return {name, Scalar::F32}; }
abi::Field vector(const char *name) { return {name, Scalar::F32, {2}}; }

/// Loads one row, 1, 2, 3 and so on, under a header.
std::string loadRow(const std::string &header, std::vector<abi::Field> fields,
                    const abi::ColumnNames &options = {}) {
  const abi::Record record{.fields = std::move(fields)};
  std::string row = "1";
  for (int column = 0; column < std::ranges::count(header, ','); ++column)
    row += fmt::format(",{}", column + 2);
  return outcomeOf(header + "\n" + row + "\n", {.name = "a", .record = &record}, "a.csv", options);
}

const std::vector kFluid = {vector("x"), vector("v"), scalar("m")};

TEST(UsualNames, FillAVelocityWhateverItsFieldIsCalled) {
  for (const char *field : {"v", "vel", "velocity", "u"})
    for (const std::string header :
         {"Vel.x [m/s],Vel.y [m/s]", "Velocity:0,Velocity:1", "velocities_1,velocities_2", "u,v",
          "U [m/s],V [m/s]", "U:0,U:1", "vx,vy", "x-velocity,y-velocity",
          "Velocity u [ m s^-1 ],Velocity v [ m s^-1 ]", "Velocity[i] (m/s),Velocity[j] (m/s)",
          "Particle Velocity X,Particle Velocity Y"})
      EXPECT_EQ(loadRow(header, {vector(field)}), fmt::format("{} 1 2;", field)) << header;
}

TEST(UsualNames, FillScalarsAndIds) {
  const std::vector brief = {scalar("m"), scalar("rho"), scalar("p"), scalar("r")};
  const std::vector full = {scalar("mass"), scalar("density"), scalar("pressure"), scalar("radius")};
  for (const char *header :
       {"Mass [kg],Rhop [kg/m^3],Press,Radius,Idp", "masses,densities,pressures,radii,ids",
        "m,rho,P,r,Particle Identifier", "particle_mass,Density,p,rad,ParticleID"}) {
    EXPECT_EQ(loadRow(header, brief), "at 5;m 1;rho 2;p 3;r 4;") << header;
    EXPECT_EQ(loadRow(header, full), "at 5;mass 1;density 2;pressure 3;radius 4;") << header;
  }
}

TEST(UsualNames, FillAPositionThatIsNotCalledX) {
  EXPECT_EQ(loadRow("x,y,m", {vector("pos"), scalar("m")}), "pos 1 2;m 3;");
  EXPECT_THAT(loadRow("x,y,m", {vector("at"), scalar("m")}), HasSubstr(R"(add `at = ["x", "y"]`)"));
}

TEST(UsualNames, YieldToTheProgramsOwn) {
  EXPECT_EQ(loadRow("Vel.x,Vel.y,vx,vy,Mass,m", kFluid), "v 3 4;m 6;");
  EXPECT_EQ(loadRow("VX,VY,Velocity", kFluid), "v 1 2;");
  EXPECT_EQ(loadRow("u,v", {scalar("u"), scalar("v"), vector("velocity")}), "u 1;v 2;");
  EXPECT_EQ(loadRow("Vel.x,Vel.y", {vector("u"), vector("v")}), "v 1 2;");
  EXPECT_EQ(loadRow("x,y,R,G,B", {vector("x"), scalar("r")}), "x 1 2;");
  EXPECT_EQ(loadRow("x,y,r,g,b", {vector("x"), scalar("radius")}), "x 1 2;");
  EXPECT_THAT(loadRow("Vel.x,Vel.y,U:0,U:1", kFluid), HasSubstr("`Vel.x` and `U:0` both give `v[0]`"));
}

TEST(Leftovers, OfKnownMeaningAreSkipped) {
  for (const std::string extra :
       {"type", "nx,ny,nz", "red,green,blue,alpha", "Normals:0,Normals:1", "Rhop,Press,Mk", "fx,fy,ix,iy,q",
        "Points_Magnitude", "diameter", "Temperature [K]"})
    EXPECT_EQ(loadRow("x,y," + extra, {vector("x"), vector("v"), scalar("m"), {"F", Scalar::F32, {2, 2}}}),
              "x 1 2;")
        << extra;
}

TEST(Leftovers, ThatCanFillNothingAreSkipped) {
  EXPECT_EQ(loadRow("x,y,vx,vy,m,heaviness", kFluid), "x 1 2;v 3 4;m 5;");
  EXPECT_EQ(loadRow("x,y,m,heaviness", kFluid), "x 1 2;m 3;");
  const abi::Record record{.fields = kFluid};
  const abi::OwnerView source{.name = "a", .record = &record};
  EXPECT_EQ(outcomeOf("x,y,who\n1,2,a\n3,4,b\n", source, "a.csv"), "x 1 2 3 4;");
  EXPECT_THAT(outcomeOf("x,y,who\n1,2,\n3,4,5\n", source, "a.csv"),
              HasSubstr("`who` could be meant for `m`"));
}

TEST(Leftovers, ThatCouldFillAFieldAreRefusedWithTheFix) {
  EXPECT_EQ(loadRow("x,y,heaviness", kFluid),
            "cannot load `a` from a.csv: `heaviness` could be meant for `m`, which nothing else fills; add "
            R"(`m = "heaviness"` to the `load` if so, or else `ignore = ["heaviness"]`)");
  EXPECT_THAT(loadRow("x,y,Flow:0,Flow:1", {vector("x"), scalar("m"), vector("v")}),
              HasSubstr(R"(add `v = ["Flow:0", "Flow:1"]`)"));
  for (const auto &[column, field] :
       std::vector<std::pair<std::string, abi::Field>>{{"diameter", scalar("radius")},
                                                       {"type", {"kind", Scalar::I32}},
                                                       {"density", scalar("rho0")},
                                                       {"mass", scalar("rest_mass")},
                                                       {"temperature", scalar("T")},
                                                       {"velocity:0", scalar("vx")},
                                                       {"momenta:0,momenta:1", vector("v")},
                                                       {"T0", scalar("m")}})
    EXPECT_THAT(loadRow("x,y," + column, {vector("x"), field}),
                HasSubstr("could be meant for `" + field.name))
        << column;
}

TEST(Options, NameAndIgnoreColumns) {
  EXPECT_EQ(loadRow("x,y,Speed:0,Speed:1,T0", kFluid, {{"v", {"Speed"}}, {"ignore", {"T0", "absent"}}}),
            "x 1 2;v 3 4;");
  EXPECT_EQ(loadRow("a,b,W [kg],W [g],n", kFluid,
                    {{"x", {"b", "a"}}, {"m", {"W [g]"}}, {"id", {"n"}}, {"ignore", {"w"}}}),
            "at 5;x 2 1;m 4;");
  EXPECT_EQ(loadRow("x,y,z,vx,vy,s_xx,s_xy", kFluid, {{"ignore", {"z", "v", "s"}}}), "x 1 2;");
  EXPECT_EQ(loadRow("m,rho", {scalar("m"), scalar("rho")}, {{"m", {"rho"}}, {"rho", {"m"}}}), "m 2;rho 1;");
  EXPECT_EQ(loadRow("V1,V2", kFluid, {{"x", {"V"}}}), "x 1 2;");
  EXPECT_EQ(loadRow("7,8,9", kFluid, {{"m", {"column 1"}}}), "x 8 9 2 3;m 7 1;");
}

TEST(Options, ThatDoNotFitAreRefused) {
  EXPECT_THAT(loadRow("x,y,vx,vy", kFluid, {{"v", {"Speed"}}}),
              HasSubstr("`v` is to come from `Speed`, but the file has `x`"));
  EXPECT_THAT(loadRow("x,y,Speed", kFluid, {{"v", {"Speed"}}}),
              HasSubstr("`Speed` has one value for each particle"));
  EXPECT_THAT(loadRow("x,y,a", kFluid, {{"v", {"a", "b"}}}), HasSubstr("nothing gives `v[1]`"));
  EXPECT_THAT(loadRow("a_0,a_1", kFluid, {{"x", {"a"}}, {"v", {"a"}}}), HasSubstr("could be `x` or `v`"));
  EXPECT_THAT(loadRow("x,y", kFluid, {{"w", {"a"}}}), HasSubstr("`a` has no field `w`"));
}

TEST(ValuesWithoutNames, GoWhereTheFilesNameSays) {
  const abi::Record record{.fields = kFluid};
  const abi::OwnerView source{.name = "a", .record = &record};
  EXPECT_EQ(outcomeOf("1 2\n", source, "velocities_010.txt"), "v 1 2;");
  EXPECT_EQ(outcomeOf("1 2\n", source, "u1.dat"), "x 1 2;");
}

} // namespace
} // namespace mote::io
