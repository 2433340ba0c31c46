import java.io.File;
import java.util.Arrays;
import org.anycl.*;

public class Classify {
    public static void main(String[] args) {
        float[] pixels = new float[3 * 224 * 224];
        Arrays.fill(pixels, 0.5f);
        try (Engine engine = Engine.open(); Model model = engine.loadModel(new File(args[0]))) {
            NdArray scores = model.run(NdArray.of(pixels, 1, 3, 224, 224)).get(0);
            System.out.println(Arrays.toString(scores.toFloatArray()));
        }
    }
}
