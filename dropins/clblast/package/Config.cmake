# Defines the target @LIBRARY@: anycl's implementation of @PACKAGE@.
get_filename_component(_anycl_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(@CAPITALS@_INCLUDE_DIRS "${_anycl_prefix}/include/anycl")
set(@CAPITALS@_LIBRARIES @LIBRARY@)

if(NOT TARGET @LIBRARY@)
  add_library(@LIBRARY@ SHARED IMPORTED)
  set_target_properties(@LIBRARY@ PROPERTIES
    IMPORTED_LOCATION "${_anycl_prefix}/lib/anycl/blas/@FILE@"
    IMPORTED_SONAME "@FILE@"
    INTERFACE_INCLUDE_DIRECTORIES "${@CAPITALS@_INCLUDE_DIRS}")
  # The library does not link to OpenCL, but the original's clients get it through this target.
  find_package(OpenCL QUIET)
  if(TARGET OpenCL::OpenCL)
    set_target_properties(@LIBRARY@ PROPERTIES INTERFACE_LINK_LIBRARIES OpenCL::OpenCL)
  endif()
endif()
unset(_anycl_prefix)
