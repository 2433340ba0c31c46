/* Prints the microseconds of a run of difference.onnx, as Benchmark.java does: benchmark MODEL */
#include <anycl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { RUNS = 100, SECONDS = 2 };

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void check(anycl_status status) {
    if (status == ANYCL_OK) return;
    fprintf(stderr, "%s\n", anycl_last_error());
    exit(1);
}

static double time_run(const anycl_model *model) {
    const float values[] = {1, 9, 4};
    const size_t shape[] = {3};
    const anycl_array array = {ANYCL_F32, 1, shape, values, sizeof values}, inputs[] = {array, array};
    double start = microseconds();
    for (int run = 0; run < RUNS; run++) {
        anycl_outputs *outputs;
        check(anycl_model_run(model, inputs, 2, &outputs));
        anycl_outputs_free(outputs);
    }
    return (microseconds() - start) / RUNS;
}

int main(int argc, char **argv) {
    anycl_engine *engine;
    anycl_model *model;
    check(anycl_engine_open(NULL, NULL, NULL, &engine));
    check(anycl_model_load(engine, argv[argc - 1], NULL, 0, &model));
    double best = time_run(model), end = microseconds() + SECONDS * 1e6;
    while (microseconds() < end) {
        double time = time_run(model);
        if (time < best) best = time;
    }
    printf("%f\n", best);
    anycl_model_free(model);
    anycl_engine_free(engine);
}
