find_package(GIF REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)

mote_unit_test(OutputTests FilesTest.cpp PreviewTest.cpp LINK MoteOutput GIF::GIF PNG::PNG pugixml::pugixml)
