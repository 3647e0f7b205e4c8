# A test that requires the fixture `wheel` finds it installed in this virtual environment, outside the checkout.
string(MD5 build ${PROJECT_BINARY_DIR})
set(MOTE_WHEEL_ENVIRONMENT /tmp/mote-wheel-${build} CACHE INTERNAL "")

add_test(NAME python-install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install ${MOTE_WHEEL_ENVIRONMENT})
add_test(NAME python COMMAND ${CMAKE_COMMAND} -E chdir ${MOTE_WHEEL_ENVIRONMENT}
                             ${MOTE_WHEEL_ENVIRONMENT}/bin/python -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME python-remove COMMAND ${CMAKE_COMMAND} -E rm -rf ${MOTE_WHEEL_ENVIRONMENT})
set_tests_properties(python-install PROPERTIES FIXTURES_SETUP wheel)
set_tests_properties(python PROPERTIES FIXTURES_REQUIRED wheel)
set_tests_properties(python-remove PROPERTIES FIXTURES_CLEANUP wheel)
