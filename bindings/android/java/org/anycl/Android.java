package org.anycl;

import android.content.Context;
import java.io.File;
import java.io.IOException;

/** Gives anycl an app's folders and assets. */
public final class Android {
    private Android() {}

    /** Starts to open an engine that keeps its kernels and tuning results in the app's folders. */
    public static Engine.Builder engine(Context context) {
        return Engine.builder()
                .cacheDir(new File(context.getCacheDir(), "anycl"))
                .dataDir(new File(context.getFilesDir(), "anycl"));
    }

    /** Loads a model from the app's assets, with any files of weights that lie beside it. */
    public static Model loadAsset(Context context, ModelLoader loader, String name, String... weights)
            throws IOException {
        return loader.load(context.getAssets()::open, context.getCacheDir(), name, weights);
    }
}
