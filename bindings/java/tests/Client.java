import android.content.Context;
import android.content.res.AssetManager;
import java.io.*;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.nio.*;
import java.nio.file.Files;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import javax.management.JMException;
import javax.management.ObjectName;
import org.anycl.*;
import org.anycl.AnyclException.Kind;
import org.anycl.example.Classifier;

/** Uses the whole package, rightly and wrongly: Client MODELS DEVICE FOLDER TYPES */
public final class Client {
    static final NdArray A = NdArray.of(new float[] {1, 9, 4}, 3), B = NdArray.of(new float[] {3, 2, 1}, 3);
    static final String DIFFERENCE = "differénce😀";
    static File models, folder;

    public static void main(String[] args) throws Exception {
        String handlers = signalHandlers();
        same(handlers.contains("SIGSEGV"), true);
        models = new File(args[0]);
        folder = new File(args[2]);
        List<String> types = new ArrayList<>();
        for (ElementType type : ElementType.values()) types.add(type + ":" + type.getBytes());
        same(String.join(",", types), args[3]);
        try (Engine engine = Engine.builder().device(args[1]).cacheDir(new File(folder, "anycl")).open()) {
            devices(engine, Device.Kind.valueOf(args[1].toUpperCase(Locale.ROOT)));
            tensors(engine);
            runs(engine);
            loads(engine);
            threads(engine);
        }
        closed(args[1]);
        unreachable(args[1]);
        app();
        same(signalHandlers(), handlers);
        System.out.println("passes on " + args[1]);
    }

    /** The JVM's own list of the handlers that are installed for its signals. */
    static String signalHandlers() throws JMException {
        ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
        String info = (String) ManagementFactory.getPlatformMBeanServer().invoke(commands, "vmInfo", null, null);
        return info.lines().filter(line -> line.matches(" *SIG\\w+: .*")).collect(Collectors.joining("\n"));
    }

    static void same(Object found, Object wanted) {
        if (!Objects.deepEquals(found, wanted)) throw new AssertionError(Arrays.deepToString(new Object[] {found, wanted}));
    }

    static void holds(NdArray array, float... wanted) { same(array.toFloatArray(), wanted); }

    static <E extends Exception> E fails(Class<E> type, String words, Callable<?> call) {
        try {
            throw new AssertionError("it gave " + call.call());
        } catch (Exception error) {
            if (!type.isInstance(error) || !error.toString().contains(words)) throw new AssertionError(error);
            return type.cast(error);
        }
    }

    static void fails(Kind kind, String words, Callable<?> call) {
        same(fails(AnyclException.class, words, call).getKind(), kind);
    }

    static File file(String name) { return new File(models, name); }

    static byte[] bytes(String name) throws IOException { return Files.readAllBytes(file(name).toPath()); }

    static void devices(Engine engine, Device.Kind kind) throws IOException {
        List<Device> all = Engine.devices();
        same(all.size(), 2);
        Device listed = all.get(kind == Device.Kind.NATIVE ? 1 : 0), mine = engine.getDevice();
        same(List.of(mine.getKind(), mine.getName(), mine.getSelector()), List.of(kind, listed.getName(), listed.getSelector()));
        same(mine.getComputeUnits() > 0 && all.get(0).getMemory() > 0 && !all.get(0).getVendor().isEmpty(), true);
        fails(Kind.NO_DEVICE, "no such device", () -> Engine.builder().device("no such device").open());

        File data = new File(folder, "damaged");
        data.mkdir();
        Files.write(new File(data, "tuning.json").toPath(), new byte[] {'{'});
        try (Engine other = Engine.builder().device(all.get(0).getSelector()).dataDir(data).open()) {
            same(other.getNotes().toString().contains("tuning.json"), true);
            try (Tensor a = engine.tensor(A); Tensor b = other.tensor(B)) {
                fails(Kind.INVALID_ARGUMENT, "engine", () -> engine.matmul(a, b));
            }
        }
    }

    static void tensors(Engine engine) {
        try (Tensor a = engine.tensor(NdArray.of(new float[] {1, 2, 3, 4, 5, 6}, 2, 3));
                Tensor b = engine.tensor(A); Tensor c = engine.matmul(a, b)) {
            engine.finish();
            same(c.getType(), ElementType.F32);
            same(c.getShape(), new int[] {2});
            holds(c.read(), 31, 73);
            fails(Kind.INVALID_ARGUMENT, "3", () -> engine.matmul(a, a));
            fails(NullPointerException.class, "", () -> engine.matmul(a, null));
        }
        for (ElementType type : ElementType.values()) {
            for (int count : new int[] {0, 2}) {
                int size = 1 + count * type.getBytes();
                for (ByteBuffer buffer : List.of(ByteBuffer.allocate(size), ByteBuffer.allocateDirect(size))) {
                    for (int i = 0; i < size; i++) buffer.put(i, (byte) (type == ElementType.BOOL ? i % 2 : i));
                    buffer.order(ByteOrder.nativeOrder()).position(1);
                    try (Tensor tensor = engine.tensor(NdArray.of(type, buffer, count))) {
                        same(tensor.read().getType(), type);
                        same(tensor.read().getBuffer(), buffer);
                    }
                }
            }
        }
        same(NdArray.of(new double[] {0.1}).toDoubleArray(), new double[] {0.1});
        same(NdArray.of(new int[] {-2}, 1).toIntArray(), new int[] {-2});
        same(NdArray.of(new long[] {1L << 40}, 1, 1).toLongArray(), new long[] {1L << 40});
        fails(Kind.INVALID_ARGUMENT, "F32, not I32", A::toIntArray);
        fails(Kind.INVALID_ARGUMENT, "[2, 2]", () -> NdArray.of(new float[3], 2, 2));
        fails(Kind.INVALID_ARGUMENT, "[-1, -3]", () -> NdArray.of(new float[3], -1, -3));
        fails(Kind.INVALID_ARGUMENT, "65536", () -> NdArray.of(new float[0], 65536, 65536));
        fails(Kind.INVALID_ARGUMENT, "nativeOrder", () -> NdArray.of(ElementType.F32, ByteBuffer.allocateDirect(4)));
    }

    static void runs(Engine engine) {
        try (Model model = engine.loadModel(file("difference.onnx"))) {
            same(model.getInputs().toString(), "[a: F32[-1], b: F32[-1]]");
            same(model.getOutputs().toString(), "[" + DIFFERENCE + ": F32[-1], largest: I64[]]");
            holds(model.run(A, B).get(0), -2, 7, 3);
            Map<String, NdArray> outputs = model.run(Map.of("b", A, "a", B));
            holds(outputs.get(DIFFERENCE), 2, -7, -3);
            same(outputs.get("largest").toLongArray(), new long[] {0});

            ByteBuffer buffer = ByteBuffer.allocateDirect(12).order(ByteOrder.nativeOrder());
            NdArray shared = NdArray.of(ElementType.F32, buffer, 3);
            holds(model.run(A, shared).get(0), 1, 9, 4);
            buffer.putFloat(4, 5);
            holds(model.run(A, shared).get(0), 1, 4, 4);

            try (Tensor a = engine.tensor(A); Tensor b = engine.tensor(B)) {
                List<Tensor> results = model.runOnDevice(a, b);
                holds(results.get(0).read(), -2, 7, 3);
                results.forEach(Tensor::close);
                fails(IllegalStateException.class, "Tensor is closed", () -> model.runOnDevice(a, results.get(0)));
            }
            fails(Kind.INVALID_ARGUMENT, "2, not 1", () -> model.run(A));
            fails(Kind.INVALID_ARGUMENT, "c=F32[3]", () -> model.run(Map.of("a", A, "c", B)));
            fails(Kind.INVALID_ARGUMENT, "b", () -> model.run(A, NdArray.of(new int[3], 3)));
            fails(NullPointerException.class, "", () -> model.run(A, null));
            fails(NullPointerException.class, "", () -> model.runOnDevice(null, null));
        }
    }

    static void loads(Engine engine) throws IOException {
        ModelLoader loader = engine.modelLoader();
        byte[] onnx = bytes("classifier.onnx");
        ByteBuffer direct = ByteBuffer.allocateDirect(onnx.length).put(onnx).flip();
        for (Model model : List.of(loader.load(onnx), loader.load(direct), loader.halfPrecision(true).load(ByteBuffer.wrap(onnx)))) {
            holds(model.run(NdArray.of(new float[] {1, -3, 2, 4, 1, 0}, 1, 3, 1, 2)).get(0), 0.5f, 4, 1.5f);
            model.close();
        }
        File scratch = new File(folder, "scratch");
        ModelLoader.Source source = name -> new FileInputStream(file(name));
        for (Model model : List.of(
                loader.loadCaffe(file("scale.prototxt"), file("three.caffemodel")),
                loader.loadCaffe(bytes("scale.prototxt"), bytes("three.caffemodel")),
                loader.load(source, scratch, "scale.prototxt", "three.caffemodel"))) {
            holds(model.run(NdArray.of(new float[] {2}, 1, 1)).get(0), 6);
            model.close();
        }
        fails(IOException.class, "missing", () -> loader.load(source, scratch, "classifier.onnx", "missing"));
        same(scratch.list(), new String[0]);
        fails(Kind.FILE, "missing.onnx", () -> engine.loadModel(file("missing.onnx")));
        fails(AnyclException.class, "ONNX", () -> loader.load(Arrays.copyOf(onnx, onnx.length / 2)));
    }

    /** Threads run one model until it is closed under them. */
    static void threads(Engine engine) throws Exception {
        Model model = engine.loadModel(file("difference.onnx"));
        ExecutorService pool = Executors.newCachedThreadPool();
        Semaphore finished = new Semaphore(0);
        List<Future<?>> threads = new ArrayList<>();
        for (float mine : new float[] {1, 2, 3, 4}) {
            NdArray b = NdArray.of(new float[] {mine, 0, 0}, 3);
            Callable<?> loop = () -> {
                try {
                    for (int round = 0; ; round++) {
                        holds(model.run(A, b).get(0), 1 - mine, 9, 4);
                        if (round == 20) finished.release();
                    }
                } finally {
                    finished.release();
                }
            };
            threads.add(pool.submit(() -> fails(IllegalStateException.class, "Model is closed", loop)));
        }
        finished.acquire(threads.size());
        model.close();
        pool.shutdown();
        for (Future<?> thread : threads) thread.get();
    }

    static void closed(String device) {
        Engine engine = Engine.builder().device(device).open();
        Tensor tensor = engine.tensor(A);
        engine.close();
        engine.close();
        holds(tensor.read(), 1, 9, 4);
        fails(IllegalStateException.class, "Engine is closed", () -> engine.matmul(tensor, tensor));
        fails(IllegalStateException.class, "Engine is closed", () -> engine.loadModel(file("difference.onnx")));
        tensor.close();
        fails(IllegalStateException.class, "Tensor is closed", tensor::read);
    }

    /** Objects that nobody closes are freed, but not while something can still use them. */
    static void unreachable(String device) throws Exception {
        Engine engine = Engine.builder().device(device).open();
        Tensor kept = engine.tensor(A);
        ModelLoader loader = engine.modelLoader();
        awaitFreeing(probe(engine.tensor(B), engine.tensor(B)), Tensor::getShape);
        awaitFreeing(probe(loader.load(bytes("difference.onnx")), loader.load(bytes("difference.onnx"))), model -> model.run(A, B));
        engine = null;
        awaitFreeing(probe(Engine.builder().device(device).open(), Engine.builder().device(device).open()), Engine::getDevice);
        holds(loader.load(bytes("difference.onnx")).runOnDevice(kept, kept).get(0).read(), 0, 0, 0);
    }

    /** Makes `spare` stand for the native object of `dropped`, which it does not keep reachable. */
    static <R extends Resource> R probe(R dropped, R spare) throws ReflectiveOperationException {
        Field handle = Resource.class.getDeclaredField("handle");
        handle.setAccessible(true);
        handle.setLong(spare, handle.getLong(dropped));
        return spare;
    }

    static <R> void awaitFreeing(R probe, Consumer<R> use) {
        fails(IllegalStateException.class, "is closed", () -> {
            for (int round = 0; round < 1000; round++) {
                System.gc();
                Thread.sleep(20);
                use.accept(probe);
            }
            return "an object that is never freed";
        });
    }

    /** The Android example, but for its screen, with a stand-in for Android's Context. */
    static void app() throws IOException {
        AssetManager assets = new AssetManager() {
            @Override public InputStream open(String name) throws IOException {
                return new ByteArrayInputStream(name.equals("model.onnx") ? bytes("classifier.onnx") : "red\r\ncyan\r\nblack".getBytes());
            }
        };
        Context context = new Context() {
            @Override public File getCacheDir() { return folder; }
            @Override public File getFilesDir() { return new File(folder, "files"); }
            @Override public AssetManager getAssets() { return assets; }
        };
        try (Classifier classifier = new Classifier(context)) {
            int[] pixels = new int[Classifier.SIZE * Classifier.SIZE];
            Map.of("red", 0xffff0000, "cyan", 0xff00ffff, "black", 0xff000000).forEach((name, colour) -> {
                Arrays.fill(pixels, colour);
                same(classifier.classify(pixels).split(",")[0], name);
            });
        }
        same(new File(folder, "anycl").isDirectory(), true);
    }
}
