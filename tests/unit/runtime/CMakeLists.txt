mote_unit_test(RuntimeTests Rig.cpp AllowanceTest.cpp EventsTest.cpp FormatTest.cpp GridsTest.cpp LoopsTest.cpp
                            NeighboursTest.cpp OrderTest.cpp ParticlesTest.cpp WindowsTest.cpp LINK MoteCpu)
target_precompile_headers(RuntimeTests PRIVATE <gmock/gmock.h> <map> <random> <set>)
