// CLBlast's C++ interface, as anycl's libclblast implements it.
//
// Each routine queues its work on `*queue` and returns. If `event` is not null, it gets an event
// that completes with all of that work, and which the caller releases. Offsets, increments, leading
// dimensions and strides count elements.
//
// T is float, double, cl_half or a std::complex, wherever clblast_c.h has the routine in that type.
// For Her, Hpr and Herk it is the real type beneath the complex one, as is U for Her2k.
//
// FillCache and OverrideParameters succeed and change nothing. RetrieveParameters and the tuners
// return kNotImplemented.
#ifndef CLBLAST_CLBLAST_H_
#define CLBLAST_CLBLAST_H_

#include <cstdlib>
#include <string>
#include <unordered_map>

@PRELUDE@

namespace clblast {

@CONSTANTS@

@FUNCTIONS@

} // namespace clblast

#endif
