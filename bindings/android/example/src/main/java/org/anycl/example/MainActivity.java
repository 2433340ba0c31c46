package org.anycl.example;

import android.app.Activity;
import android.content.Intent;
import android.graphics.Bitmap;
import android.graphics.ImageDecoder;
import android.media.ThumbnailUtils;
import android.net.Uri;
import android.os.Bundle;
import android.view.Gravity;
import android.widget.Button;
import android.widget.ImageView;
import android.widget.LinearLayout;
import java.io.IOException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** One screen: a photo, and a button that picks it and then says what is in it. */
public final class MainActivity extends Activity {
    // Loading and the first run take seconds, so anycl is used only on this thread.
    private final ExecutorService worker = Executors.newSingleThreadExecutor();
    private Classifier classifier;
    private ImageView photo;
    private Button button;

    @Override protected void onCreate(Bundle state) {
        super.onCreate(state);
        photo = new ImageView(this);
        button = new Button(this);
        button.setText("Choose a photo");
        button.setOnClickListener(
                view -> startActivityForResult(new Intent(Intent.ACTION_GET_CONTENT).setType("image/*"), 0));
        LinearLayout screen = new LinearLayout(this);
        screen.setOrientation(LinearLayout.VERTICAL);
        screen.setGravity(Gravity.CENTER);
        screen.addView(photo, 3 * Classifier.SIZE, 3 * Classifier.SIZE);
        screen.addView(button);
        setContentView(screen);
    }

    @Override protected void onActivityResult(int request, int result, Intent intent) {
        if (result != RESULT_OK) return;
        button.setText("Working");
        worker.execute(() -> {
            String answer = classify(intent.getData());
            runOnUiThread(() -> button.setText(answer));
        });
    }

    private String classify(Uri uri) {
        try {
            int size = Classifier.SIZE;
            Bitmap whole = ImageDecoder.decodeBitmap(
                    ImageDecoder.createSource(getContentResolver(), uri),
                    (decoder, info, source) -> {
                        int side = Math.min(info.getSize().getWidth(), info.getSize().getHeight());
                        decoder.setTargetSampleSize(Math.max(1, side / size));
                        decoder.setAllocator(ImageDecoder.ALLOCATOR_SOFTWARE);
                    });
            Bitmap square = ThumbnailUtils.extractThumbnail(whole, size, size);
            runOnUiThread(() -> photo.setImageBitmap(square));
            int[] pixels = new int[size * size];
            square.getPixels(pixels, 0, size, 0, 0, size, size);
            if (classifier == null) classifier = new Classifier(this);
            return classifier.classify(pixels);
        } catch (IOException | RuntimeException error) {
            return error.toString();
        }
    }

    @Override protected void onDestroy() {
        worker.execute(() -> {
            if (classifier != null) classifier.close();
        });
        worker.shutdown();
        super.onDestroy();
    }
}
