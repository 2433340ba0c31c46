import java.io.File;
import org.anycl.*;

/** Prints the microseconds of a run of difference.onnx, as benchmark.c does: Benchmark MODEL */
public final class Benchmark {
    static final int RUNS = 100, SECONDS = 2;

    static double timeRun(Model model) {
        NdArray array = NdArray.of(new float[] {1, 9, 4}, 3);
        long start = System.nanoTime();
        for (int run = 0; run < RUNS; run++) model.run(array, array);
        return (System.nanoTime() - start) / 1e3 / RUNS;
    }

    public static void main(String[] args) {
        try (Engine engine = Engine.open(); Model model = engine.loadModel(new File(args[0]))) {
            double best = timeRun(model), end = System.nanoTime() + SECONDS * 1e9;
            while (System.nanoTime() < end) best = Math.min(best, timeRun(model));
            System.out.println(best);
        }
    }
}
