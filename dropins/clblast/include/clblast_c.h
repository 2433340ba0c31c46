/* CLBlast's C interface, as anycl's libclblast implements it.
 *
 * Each routine queues its work on `*queue` and returns. If `event` is not null, it gets an event
 * that completes with all of that work, and which the caller releases. Offsets, increments, leading
 * dimensions and strides count elements. The letter after "CLBlast" gives their type: S is float,
 * D double, C cl_float2, Z cl_double2 and H cl_half. */
#ifndef CLBLAST_CLBLAST_C_H_
#define CLBLAST_CLBLAST_C_H_

@PRELUDE@

#ifdef __cplusplus
extern "C" {
#endif

@CONSTANTS@

@FUNCTIONS@

/* Lets go of every kernel, queue and context that the library holds. */
CLBlastStatusCode CLBlastClearCache(void);

/* These two succeed and change nothing. */
CLBlastStatusCode CLBlastFillCache(cl_device_id device);

CLBlastStatusCode CLBlastOverrideParameters(
    cl_device_id device, const char* kernel_name, CLBlastPrecision precision,
    size_t num_parameters, const char** parameters_names, const size_t* parameters_values);

#ifdef __cplusplus
}
#endif

#endif
