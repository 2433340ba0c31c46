# Defines the targets anycl::anycl, which is the shared library, and anycl::static.
get_filename_component(_anycl_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET anycl::anycl)
  add_library(anycl::anycl SHARED IMPORTED)
  set_target_properties(anycl::anycl PROPERTIES
    IMPORTED_LOCATION "${_anycl_prefix}/lib/libanycl.so"
    IMPORTED_SONAME libanycl.so)
  add_library(anycl::static STATIC IMPORTED)
  set_target_properties(anycl::static PROPERTIES
    IMPORTED_LOCATION "${_anycl_prefix}/lib/libanycl.a"
    INTERFACE_LINK_LIBRARIES "pthread;dl;m")
  set_target_properties(anycl::anycl anycl::static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_anycl_prefix}/include/anycl")
endif()
unset(_anycl_prefix)
