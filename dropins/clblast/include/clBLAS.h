/* clBLAS's interface, as anycl's libclBLAS implements it.
 *
 * Each routine queues its work on `queues[0]`, behind the events in `wait_list`, and returns. If
 * `events` is not null, `events[0]` gets an event that completes with all of that work, and which
 * the caller releases. Offsets, increments and leading dimensions count elements. No scratch buffer
 * is used, so it may be null. */
#ifndef CLBLAS_H_
#define CLBLAS_H_

#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#include "clBLAS-complex.h"

#ifdef __cplusplus
extern "C" {
#endif

@CONSTANTS@

/* The release of clBLAS whose interface this is. */
clblasStatus clblasGetVersion(cl_uint* major, cl_uint* minor, cl_uint* patch);

/* Succeeds and does nothing. The routines work without it. */
clblasStatus clblasSetup(void);

/* Lets go of every kernel, queue and context that the library holds. */
void clblasTeardown(void);

@FUNCTIONS@

#ifdef __cplusplus
}
#endif

#endif
