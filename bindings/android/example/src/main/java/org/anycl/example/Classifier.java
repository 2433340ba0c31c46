package org.anycl.example;

import android.content.Context;
import java.io.IOException;
import java.util.Scanner;
import org.anycl.Android;
import org.anycl.Engine;
import org.anycl.Model;
import org.anycl.NdArray;

/** Runs the ImageNet classifier in the assets model.onnx and labels.txt. */
public final class Classifier implements AutoCloseable {
    public static final int SIZE = 224;
    private static final float[] MEAN = {0.485f, 0.456f, 0.406f}, DEVIATION = {0.229f, 0.224f, 0.225f};

    private final String[] labels;
    private final String device;
    private final Model model;

    public Classifier(Context context) throws IOException {
        try (Scanner text = new Scanner(context.getAssets().open("labels.txt"), "UTF-8");
                Engine engine = Android.engine(context).open()) {
            labels = text.useDelimiter("\\A").next().replace("\uFEFF", "").split("\\r?\\n");
            device = engine.getDevice().getName();
            model = Android.loadAsset(context, engine.modelLoader(), "model.onnx");
        }
    }

    /** Names what is in a picture of SIZE by SIZE pixels, each of which is 0xAARRGGBB. */
    public String classify(int[] pixels) {
        float[] planes = new float[3 * pixels.length];
        for (int c = 0; c < 3; c++) {
            for (int i = 0; i < pixels.length; i++) {
                float value = (pixels[i] >> (16 - 8 * c) & 255) / 255f;
                planes[c * pixels.length + i] = (value - MEAN[c]) / DEVIATION[c];
            }
        }
        float[] scores = model.run(NdArray.of(planes, 1, 3, SIZE, SIZE)).get(0).toFloatArray();
        int best = 0;
        for (int i = 1; i < scores.length; i++) if (scores[i] > scores[best]) best = i;
        return labels[best] + ", on " + device;
    }

    @Override public void close() { model.close(); }
}
