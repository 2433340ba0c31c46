/* Runs an image classifier on a grey picture: classify MODEL */
#include <anycl.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static float pixels[3 * 224 * 224];
    for (size_t i = 0; i < 3 * 224 * 224; i++) pixels[i] = 0.5f;
    const size_t shape[] = {1, 3, 224, 224};
    anycl_array image = {ANYCL_F32, 4, shape, pixels, sizeof pixels}, scores;

    anycl_engine *engine = NULL;
    anycl_model *model = NULL;
    anycl_outputs *outputs = NULL;
    int failed = anycl_engine_open(NULL, NULL, NULL, &engine) ||
                 anycl_model_load(engine, argc > 1 ? argv[1] : "model.onnx", NULL, 0, &model) ||
                 anycl_model_run(model, &image, 1, &outputs) ||
                 anycl_outputs_get(outputs, 0, &scores);
    if (failed) {
        fprintf(stderr, "%s\n", anycl_last_error());
    } else if (scores.type == ANYCL_F32 && scores.size > 0) {
        const float *score = scores.data;
        size_t best = 0;
        for (size_t i = 1; i < scores.size / sizeof *score; i++)
            if (score[i] > score[best]) best = i;
        printf("class %zu scores %.2f\n", best, score[best]);
    }
    anycl_outputs_free(outputs);
    anycl_model_free(model);
    anycl_engine_free(engine);
    return failed;
}
