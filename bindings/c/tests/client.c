/* Uses every function, rightly and wrongly: client MODELS DEVICE FOLDER */
#include <anycl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int holds, const char *what, int line) {
    if (holds) return;
    printf("line %d: %s\nthe last error: %s\n", line, what, anycl_last_error());
    exit(1);
}
#define CHECK(fact) check(fact, #fact, __LINE__)
#define OK(call) CHECK((call) == ANYCL_OK)
#define FAILS(call, status, words) CHECK((call) == (status) && strstr(anycl_last_error(), words))
#define INVALID(call, words) FAILS(call, ANYCL_INVALID_ARGUMENT, words)

static const char *models;
static anycl_engine *engine;
static anycl_model *difference;
static const size_t three[] = {3};
static const float a[] = {1, 9, 4}, b[] = {3, 2, 1}, a_less_b[] = {-2, 7, 3};
static const anycl_array pair[] = {{ANYCL_F32, 1, three, a, 12}, {ANYCL_F32, 1, three, b, 12}};

static char *path(char *text, const char *folder, const char *name) {
    sprintf(text, "%.900s/%s", folder, name);
    return text;
}

static size_t slurp(const char *name, unsigned char *bytes) {
    char text[1000];
    FILE *file = fopen(path(text, models, name), "rb");
    CHECK(file != NULL);
    size_t size = fread(bytes, 1, 1000, file);
    fclose(file);
    return size;
}

static void holds(anycl_tensor *tensor, const void *wanted, size_t size) {
    char found[64];
    OK(anycl_tensor_read(tensor, found, size));
    CHECK(!memcmp(found, wanted, size));
}

static void devices(const char *device) {
    const anycl_device *all;
    const char *const *notes;
    anycl_device mine;
    anycl_engine *other = engine;
    size_t count;
    OK(anycl_engine_device(engine, &mine));
    CHECK(mine.kind == (strcmp(device, "native") ? ANYCL_DEVICE_CPU : ANYCL_DEVICE_NATIVE));
    OK(anycl_devices(&all, &count));
    CHECK(all[count - 1].kind == ANYCL_DEVICE_NATIVE && all[count - 1].compute_units > 0);
    const anycl_device *listed = mine.kind == ANYCL_DEVICE_CPU ? all : &all[count - 1];
    CHECK(!strcmp(listed->name, mine.name) && !strcmp(listed->selector, mine.selector));
    CHECK((mine.memory > 0) == (mine.kind == ANYCL_DEVICE_CPU));
    FAILS(anycl_engine_open("no such device", NULL, NULL, &other), ANYCL_NO_DEVICE, "no such device");
    CHECK(other == NULL);
    INVALID(anycl_engine_open("\xff", NULL, NULL, &other), "UTF-8");
    OK(anycl_engine_notes(engine, &notes, &count));
    for (size_t i = 0; i < count; i++) CHECK(strlen(notes[i]) > 0);
    CHECK(strchr(anycl_version(), '.') != NULL);
}

static void tensors(void) {
    const size_t wide[] = {2, 3}, none[] = {0, 3}, huge[] = {SIZE_MAX, SIZE_MAX};
    const float values[] = {1, 2, 3, 4, 5, 6}, product[] = {31, 73};
    anycl_array array = {ANYCL_F32, 2, wide, values, sizeof values}, about;
    anycl_tensor *left, *right, *result;
    OK(anycl_tensor_new(engine, &array, &left));
    OK(anycl_tensor_new(engine, &pair[0], &right));
    INVALID(anycl_matmul(engine, left, left, &result), "3");
    OK(anycl_matmul(engine, left, right, &result));
    anycl_tensor_free(left);
    anycl_tensor_free(right);
    OK(anycl_engine_finish(engine));
    OK(anycl_tensor_describe(result, &about));
    CHECK(about.type == ANYCL_F32 && about.rank == 1 && about.shape[0] == 2 && about.size == 8);
    holds(result, product, sizeof product);
    INVALID(anycl_tensor_read(result, &about, 7), "has 8 bytes");
    INVALID(anycl_tensor_read(result, NULL, 8), "`data` is null");
    anycl_tensor_free(result);

    /* A scalar of each type comes back as it went, from an address that is not aligned. */
    const size_t sizes[] = {0, 2, 2, 4, 8, 8, 16, 1, 1, 2, 2, 4, 4, 8, 8, 1};
    const char *bytes = &"0123456789abcdefg"[1];
    for (anycl_type type = ANYCL_F16; type <= ANYCL_BOOL; type++) {
        OK(anycl_tensor_new(engine, &(anycl_array){type, 0, NULL, bytes, sizes[type]}, &result));
        OK(anycl_tensor_describe(result, &about));
        CHECK(about.type == type && about.rank == 0);
        holds(result, type == ANYCL_BOOL ? "\1" : bytes, sizes[type]);
        anycl_tensor_free(result);
    }
    OK(anycl_tensor_new(engine, &(anycl_array){ANYCL_F32, 2, none, NULL, 0}, &result));
    OK(anycl_tensor_read(result, NULL, 0));
    anycl_tensor_free(result);

    const struct { anycl_array array; const char *cause; } bad[] = {
        {{ANYCL_F32, 2, wide, values, 6}, "has 24 bytes"},
        {{ANYCL_F32, 2, wide, values, SIZE_MAX}, "has 24 bytes"},
        {{ANYCL_F32, 2, huge, values, 4}, "too many"},
        {{ANYCL_U8, 1, huge, values, SIZE_MAX}, "so long"},
        {{ANYCL_F32, SIZE_MAX, wide, values, 24}, "at most 64"},
        {{ANYCL_F32, 2, NULL, values, 24}, "`shape` is null"},
        {{ANYCL_F32, 2, wide, NULL, 24}, "`data` is null"},
        {{ANYCL_UNKNOWN_TYPE, 2, wide, values, 24}, "no element type 0"},
        {{-7, 2, wide, values, 24}, "no element type -7"},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        anycl_outputs *outputs;
        INVALID(anycl_tensor_new(engine, &bad[i].array, &result), bad[i].cause);
        INVALID(anycl_model_run(difference, (anycl_array[]){pair[0], bad[i].array}, 2, &outputs), bad[i].cause);
    }
}

/* Each thread subtracts a number of its own, and has an error message of its own. */
static void *subtract(void *argument) {
    const float mine = *(float *)argument, same[] = {mine, mine, mine};
    CHECK(!*anycl_last_error());
    for (int round = 0; round < 10; round++) {
        anycl_array inputs[] = {pair[0], {ANYCL_F32, 1, three, same, 12}}, found;
        anycl_outputs *outputs;
        OK(anycl_model_run(difference, inputs, 2, &outputs));
        OK(anycl_outputs_get(outputs, 0, &found));
        CHECK(found.size == 12 && ((const float *)found.data)[2] == 4 - mine);
        OK(anycl_outputs_get(outputs, 1, &found));
        CHECK(found.type == ANYCL_I64 && found.rank == 0 && *(const int64_t *)found.data == 1);
        INVALID(anycl_outputs_get(outputs, 2, &found), "no output 2");
        anycl_outputs_free(outputs);
    }
    return NULL;
}

static void runs(void) {
    const anycl_port *ports;
    anycl_outputs *outputs;
    size_t count;
    OK(anycl_model_inputs(difference, &ports, &count));
    CHECK(count == 2 && !strcmp(ports[1].name, "b") && ports[1].rank == 1 && ports[1].shape[0] == -1);
    OK(anycl_model_outputs(difference, &ports, &count));
    CHECK(count == 2 && !strcmp(ports[0].name, "differénce😀") && ports[1].type == ANYCL_I64);
    INVALID(anycl_model_run(difference, pair, 1, &outputs), "2, not 1");
    INVALID(anycl_model_run(difference, pair, SIZE_MAX, &outputs), "inputs");
    INVALID(anycl_model_run(difference, (anycl_array[]){pair[0], {ANYCL_F32, 0, NULL, b, 4}}, 2, &outputs), "b");

    pthread_t threads[3];
    float numbers[] = {1, 2, 3};
    for (int i = 0; i < 3; i++) CHECK(!pthread_create(&threads[i], NULL, subtract, &numbers[i]));
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);

    anycl_tensor *in[2], *first[2], *second[2];
    for (int i = 0; i < 2; i++) OK(anycl_tensor_new(engine, &pair[i], &in[i]));
    INVALID(anycl_model_run_on_device(difference, in, 2, first, 1), "outputs");
    INVALID(anycl_model_run_on_device(difference, in, 2, NULL, 2), "`outputs` is null");
    INVALID(anycl_model_run_on_device(difference, (anycl_tensor *[]){in[0], NULL}, 2, first, 2), "is null");
    OK(anycl_model_run_on_device(difference, in, 2, first, 2));
    OK(anycl_model_run_on_device(difference, (anycl_tensor *[]){in[0], first[0]}, 2, second, 2));
    holds(first[0], a_less_b, 12);
    holds(second[0], b, 12);
    for (int i = 0; i < 2; i++) anycl_tensor_free(in[i]), anycl_tensor_free(first[i]), anycl_tensor_free(second[i]);
}

/* Runs a model of one input, frees it, and compares its first output. */
static void gives(anycl_model *model, anycl_array input, const float *wanted, size_t size) {
    anycl_outputs *outputs;
    anycl_array found;
    OK(anycl_model_run(model, &input, 1, &outputs));
    anycl_model_free(model);
    OK(anycl_outputs_get(outputs, 0, &found));
    CHECK(found.size == size && !memcmp(found.data, wanted, size));
    anycl_outputs_free(outputs);
}

static void loads(void) {
    char text[1000], other[1000];
    unsigned char file[1000], weights[1000];
    anycl_model *model;
    const size_t shape[] = {1, 3, 1, 2}, single[] = {1, 1};
    const float pixels[] = {1, -3, 2, 4, 1, 0}, scores[] = {0.5f, 4, 1.5f}, tripled = 9;
    const anycl_array image = {ANYCL_F32, 4, shape, pixels, 24}, x = {ANYCL_F32, 2, single, b, 4};

    size_t size = slurp("scale.prototxt", file), weights_size = slurp("three.caffemodel", weights);
    OK(anycl_model_load_bytes(engine, file, size, weights, weights_size, 0, &model));
    gives(model, x, &tripled, 4);
    OK(anycl_model_load(engine, path(text, models, "scale.prototxt"), path(other, models, "three.caffemodel"), 0, &model));
    gives(model, x, &tripled, 4);

    size = slurp("classifier.onnx", file);
    OK(anycl_model_load_bytes(engine, file, size, NULL, 0, 0, &model));
    gives(model, image, scores, sizeof scores);
    OK(anycl_model_load(engine, path(text, models, "classifier.onnx"), NULL, ANYCL_HALF_PRECISION, &model));
    gives(model, image, scores, sizeof scores);
    INVALID(anycl_model_load(engine, text, NULL, 2, &model), "`flags`");
    FAILS(anycl_model_load(engine, "missing.onnx", NULL, 0, &model), ANYCL_FILE, "missing.onnx");

    /* A damaged file may still be a model, but it is never taken for a bug. */
    size_t refused = 0;
    for (size_t at = 0; at < 2 * size; at++) {
        if (at >= size) file[at - size] ^= 0x55;
        anycl_status status = anycl_model_load_bytes(engine, file, at < size ? at : size, NULL, 0, 0, &model);
        if (at >= size) file[at - size] ^= 0x55;
        CHECK(status != ANYCL_INTERNAL && (status == ANYCL_OK) == (model != NULL));
        refused += status != ANYCL_OK;
        anycl_model_free(model);
    }
    CHECK(refused > size);
}

static void nulls(void) {
    anycl_device device;
    anycl_array array;
    anycl_tensor *tensor, *made;
    anycl_model *model;
    anycl_outputs *outputs;
    const anycl_device *all;
    const anycl_port *ports;
    const char *const *notes;
    size_t count;
    OK(anycl_tensor_new(engine, pair, &tensor));
#define NULL_IS(name, call) INVALID(anycl_##call, "`" #name "` is null")
    NULL_IS(result, devices(NULL, &count));
    NULL_IS(count, devices(&all, NULL));
    NULL_IS(result, engine_open(NULL, NULL, NULL, NULL));
    NULL_IS(engine, engine_device(NULL, &device));
    NULL_IS(result, engine_device(engine, NULL));
    NULL_IS(engine, engine_notes(NULL, &notes, &count));
    NULL_IS(engine, engine_finish(NULL));
    NULL_IS(engine, tensor_new(NULL, pair, &made));
    NULL_IS(array, tensor_new(engine, NULL, &made));
    NULL_IS(tensor, tensor_describe(NULL, &array));
    NULL_IS(result, tensor_describe(tensor, NULL));
    NULL_IS(tensor, tensor_read(NULL, &count, 1));
    NULL_IS(engine, matmul(NULL, tensor, tensor, &made));
    NULL_IS(a, matmul(engine, NULL, tensor, &made));
    NULL_IS(b, matmul(engine, tensor, NULL, &made));
    NULL_IS(engine, model_load(NULL, "x", NULL, 0, &model));
    NULL_IS(path, model_load(engine, NULL, NULL, 0, &model));
    NULL_IS(engine, model_load_bytes(NULL, "x", 1, NULL, 0, 0, &model));
    NULL_IS(data, model_load_bytes(engine, NULL, 1, NULL, 0, 0, &model));
    NULL_IS(weights, model_load_bytes(engine, "x", 1, NULL, 1, 0, &model));
    NULL_IS(model, model_inputs(NULL, &ports, &count));
    NULL_IS(model, model_outputs(NULL, &ports, &count));
    NULL_IS(model, model_run(NULL, pair, 2, &outputs));
    NULL_IS(inputs, model_run(difference, NULL, 2, &outputs));
    NULL_IS(model, model_run_on_device(NULL, &tensor, 1, &made, 1));
    NULL_IS(outputs, outputs_get(NULL, 0, &array));
    anycl_tensor_free(tensor);
    anycl_engine_free(NULL), anycl_tensor_free(NULL), anycl_model_free(NULL), anycl_outputs_free(NULL);
}

/* A C++ program's globals are freed as late as this. */
static void at_exit(void) {
    if (anycl_engine_finish(NULL) != ANYCL_INVALID_ARGUMENT || !anycl_last_error()) _Exit(2);
    anycl_model_free(difference);
}

int main(int argc, char **argv) {
    char text[1000], other[1000];
    CHECK(argc == 4);
    models = argv[1];
    OK(anycl_engine_open(argv[2], path(text, argv[3], "cache"), path(other, argv[3], "data"), &engine));
    OK(anycl_model_load(engine, path(text, models, "difference.onnx"), NULL, 0, &difference));
    devices(argv[2]);
    tensors();
    runs();
    loads();
    nulls();
    anycl_engine_free(engine);
    anycl_outputs *outputs;
    OK(anycl_model_run(difference, pair, 2, &outputs));
    anycl_outputs_free(outputs);
    atexit(at_exit);
    printf("passes on %s\n", argv[2]);
}
