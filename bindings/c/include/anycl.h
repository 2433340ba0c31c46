/* The C interface of anycl. It is generated from the Rust source, so do not edit it.
 *
 * A function that makes a handle stores it in `result`, or stores null if it fails. Free each handle
 * once, in any order; freeing null does nothing. Any other use of a handle may come from several
 * threads at once. Strings are UTF-8. */

#ifndef ANYCL_H
#define ANYCL_H

#include <stddef.h>
#include <stdint.h>

// The element types. A complex number is two floats of that many bits, and a bool is a byte.
enum {
  ANYCL_UNKNOWN_TYPE = 0,
  ANYCL_F16 = 1,
  ANYCL_BF16 = 2,
  ANYCL_F32 = 3,
  ANYCL_F64 = 4,
  ANYCL_COMPLEX32 = 5,
  ANYCL_COMPLEX64 = 6,
  ANYCL_I8 = 7,
  ANYCL_U8 = 8,
  ANYCL_I16 = 9,
  ANYCL_U16 = 10,
  ANYCL_I32 = 11,
  ANYCL_U32 = 12,
  ANYCL_I64 = 13,
  ANYCL_U64 = 14,
  ANYCL_BOOL = 15,
};

// A flag for loading a model: compute in 16-bit floats. Inputs and outputs keep the file's types.
#define ANYCL_HALF_PRECISION 1

// How a call ended. After any but `ANYCL_OK`, `anycl_last_error` names the cause.
typedef enum {
  ANYCL_OK = 0,
  // A pointer is null, sizes do not agree, or a model is damaged.
  ANYCL_INVALID_ARGUMENT = 1,
  // No device that was asked for can be used.
  ANYCL_NO_DEVICE = 2,
  // The device or anycl cannot do what was asked.
  ANYCL_UNSUPPORTED = 3,
  // Memory ran out, or a tensor is larger than the device allows.
  ANYCL_OUT_OF_MEMORY = 4,
  // The driver failed. If it ended queued work, the engine refuses every later call.
  ANYCL_DRIVER = 5,
  // A file cannot be read.
  ANYCL_FILE = 6,
  // A bug in anycl.
  ANYCL_INTERNAL = 7,
} anycl_status;

// The kind of a device.
typedef enum {
  ANYCL_DEVICE_OTHER = 0,
  ANYCL_DEVICE_GPU = 1,
  ANYCL_DEVICE_ACCELERATOR = 2,
  // The host's processor, through an OpenCL driver.
  ANYCL_DEVICE_CPU = 3,
  // The host's threads, with no driver.
  ANYCL_DEVICE_NATIVE = 4,
} anycl_device_kind;

// A device and its queue.
typedef struct anycl_engine anycl_engine;

// An ONNX or Caffe model, loaded on an engine.
typedef struct anycl_model anycl_model;

// The outputs of one run, in the host's memory.
typedef struct anycl_outputs anycl_outputs;

// An array on an engine's device. It never changes.
typedef struct anycl_tensor anycl_tensor;

// A device that an engine can run on.
typedef struct {
  // What to give to `anycl_engine_open` for this device.
  const char *selector;
  const char *name;
  // It is empty for native threads.
  const char *vendor;
  anycl_device_kind kind;
  // Its compute units, or the host's threads.
  uint32_t compute_units;
  // Its memory in bytes, or 0 for native threads.
  uint64_t memory;
} anycl_device;

// The type of an element: `ANYCL_F32` or another of the constants above.
typedef int32_t anycl_type;

// Describes elements in the host's memory, in row-major order with no gaps. It owns nothing.
typedef struct {
  anycl_type type;
  // The number of axes, which is 0 for a scalar and at most 64.
  size_t rank;
  // The size of each axis.
  const size_t *shape;
  const void *data;
  // The size of `data` in bytes, which must agree with the type and the shape.
  size_t size;
} anycl_array;

// An input or an output of a model, as its file declares it.
typedef struct {
  const char *name;
  // It is `ANYCL_UNKNOWN_TYPE` if the file does not say.
  anycl_type type;
  // The number of axes, or -1 if the file does not say.
  int32_t rank;
  // The size of each axis, or -1 where the file names none.
  const int64_t *shape;
} anycl_port;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The cause of this thread's last failure, or an empty string. It lasts until the next failure.
const char *anycl_last_error(void);

// The library's version, such as "0.1.0".
const char *anycl_version(void);

// Lists every OpenCL device, and then native threads. The list lasts as long as the program.
anycl_status anycl_devices(const anycl_device **result, size_t *count);

// Opens the best device that fits. Each string may be null or empty, for its default.
//
// `device` is "gpu", "cpu", "accelerator", "native", a selector, part of a name, or a comma list of
// those in order of preference. Compiled kernels are kept in `cache_dir`, and tuning results are
// read from `data_dir`.
anycl_status anycl_engine_open(const char *device,
                               const char *cache_dir,
                               const char *data_dir,
                               anycl_engine **result);

// Describes the engine's device. The strings last as long as `engine`.
anycl_status anycl_engine_device(const anycl_engine *engine, anycl_device *result);

// Lists what a user should know about the opening, such as why a better device was passed over. The
// list lasts as long as `engine`.
anycl_status anycl_engine_notes(const anycl_engine *engine,
                                const char *const **result,
                                size_t *count);

// Waits for everything that is queued.
anycl_status anycl_engine_finish(const anycl_engine *engine);

// Frees an engine. Its tensors and models stay usable.
void anycl_engine_free(anycl_engine *engine);

// Copies an array to the engine's device.
anycl_status anycl_tensor_new(const anycl_engine *engine,
                              const anycl_array *array,
                              anycl_tensor **result);

// Gives a tensor's type, shape and size in bytes. `data` is null, and `shape` lasts as long as
// `tensor`.
anycl_status anycl_tensor_describe(const anycl_tensor *tensor, anycl_array *result);

// Waits for a tensor, and copies it to `data` in row-major order. `size` must be its size in bytes.
anycl_status anycl_tensor_read(const anycl_tensor *tensor, void *data, size_t size);

// Frees a tensor. Queued work that uses it still completes.
void anycl_tensor_free(anycl_tensor *tensor);

// Queues the product of two tensors of one floating-point type, by the rules of NumPy's `matmul`.
anycl_status anycl_matmul(const anycl_engine *engine,
                          const anycl_tensor *a,
                          const anycl_tensor *b,
                          anycl_tensor **result);

// Loads an ONNX file or a Caffe `.prototxt`. `weights` names a `.caffemodel`, or is null. `flags` is
// 0 or `ANYCL_HALF_PRECISION`.
anycl_status anycl_model_load(const anycl_engine *engine,
                              const char *path,
                              const char *weights,
                              uint32_t flags,
                              anycl_model **result);

// Loads a model from memory, which may be freed afterwards. If `weights` is null, `data` is an ONNX
// file that holds all of its weights. Otherwise they are a `.prototxt` and a `.caffemodel`.
anycl_status anycl_model_load_bytes(const anycl_engine *engine,
                                    const void *data,
                                    size_t size,
                                    const void *weights,
                                    size_t weights_size,
                                    uint32_t flags,
                                    anycl_model **result);

// Lists the inputs that a run must be given. The list lasts as long as `model`.
anycl_status anycl_model_inputs(const anycl_model *model, const anycl_port **result, size_t *count);

// Lists the outputs. The list lasts as long as `model`.
anycl_status anycl_model_outputs(const anycl_model *model,
                                 const anycl_port **result,
                                 size_t *count);

// Runs a model on arrays in the order of its inputs, and waits for its outputs. The first run with
// new shapes takes longer, because it plans the work and may build kernels.
anycl_status anycl_model_run(const anycl_model *model,
                             const anycl_array *inputs,
                             size_t input_count,
                             anycl_outputs **result);

// As `anycl_model_run`, with inputs and outputs on the device. `outputs` gets a new tensor for each
// output of the model, and is not written after a failure.
anycl_status anycl_model_run_on_device(const anycl_model *model,
                                       anycl_tensor *const *inputs,
                                       size_t input_count,
                                       anycl_tensor **outputs,
                                       size_t output_count);

// Frees a model. The outputs of its runs stay usable.
void anycl_model_free(anycl_model *model);

// Gives the output with this index. Its pointers last as long as `outputs`, and `data` is aligned
// for its type.
anycl_status anycl_outputs_get(const anycl_outputs *outputs, size_t index, anycl_array *result);

// Frees the outputs of a run.
void anycl_outputs_free(anycl_outputs *outputs);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ANYCL_H */
