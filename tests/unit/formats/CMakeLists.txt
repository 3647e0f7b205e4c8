mote_unit_test(FormatsTests ReadersTest.cpp LINK MoteIo fmt::fmt)
