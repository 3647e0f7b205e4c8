mote_unit_test(FormatsTests AtomsTest.cpp NamesTest.cpp ReadersTest.cpp LINK MoteFormats)
