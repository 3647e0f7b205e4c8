find_package(GIF REQUIRED)
find_package(PNG REQUIRED)
find_package(pugixml REQUIRED)

mote_unit_test(IoTests FilesTest.cpp PreviewTest.cpp LINK MoteIo GIF::GIF PNG::PNG pugixml::pugixml)
