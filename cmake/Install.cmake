# The installed tree may be moved, since its parts find each other by relative paths. `mote build` looks for the
# runtime in ../lib, so that folder's name is fixed.
include(CMakePackageConfigHelpers)

set(package lib/cmake/Mote)

set_target_properties(MoteCApi PROPERTIES EXPORT_NAME Runtime)
install(TARGETS MoteCApi EXPORT Mote LIBRARY DESTINATION lib COMPONENT Runtime INCLUDES DESTINATION include)
install(FILES runtime/capi/Runtime.h runtime/capi/Types.h DESTINATION include/mote COMPONENT Runtime)

if(MOTE_BUILD_COMPILER)
  # LLVM's libraries stay where the build found them.
  set_target_properties(mote mote-opt PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS mote mote-opt EXPORT Mote RUNTIME DESTINATION bin COMPONENT Compiler)
  install(DIRECTORY dsl-examples examples DESTINATION share/mote COMPONENT Compiler
          PATTERN out EXCLUDE PATTERN pass-plugin EXCLUDE)
endif()

write_basic_package_version_file(${PROJECT_BINARY_DIR}/MoteConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT Mote NAMESPACE Mote:: FILE MoteTargets.cmake DESTINATION ${package} COMPONENT Package)
install(FILES cmake/MoteConfig.cmake ${PROJECT_BINARY_DIR}/MoteConfigVersion.cmake DESTINATION ${package}
        COMPONENT Package)
