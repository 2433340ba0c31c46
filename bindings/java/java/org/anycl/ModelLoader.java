package org.anycl;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.UUID;

/** Loads models on an engine. */
public final class ModelLoader {
    /** Opens files that are not in the file system, such as an app's assets. */
    public interface Source {
        InputStream open(String name) throws IOException;
    }

    private final Engine engine;
    private final boolean half;

    ModelLoader(Engine engine, boolean half) {
        this.engine = engine;
        this.half = half;
    }

    /** A loader whose models compute in 16-bit floats. Inputs and outputs keep the file's types. */
    public ModelLoader halfPrecision(boolean wanted) { return new ModelLoader(engine, wanted); }

    /** Loads an ONNX or Caffe file. */
    public Model load(File file) { return new Model(Native.load(engine, half, file.getPath(), "")); }

    public Model loadCaffe(File prototxt, File caffemodel) {
        return new Model(Native.load(engine, half, prototxt.getPath(), caffemodel.getPath()));
    }

    public Model loadCaffe(byte[] prototxt, byte[] caffemodel) {
        Objects.requireNonNull(prototxt);
        return new Model(Native.parse(engine, half, prototxt, false, Objects.requireNonNull(caffemodel)));
    }

    /** Loads an ONNX file that holds all of its weights. */
    public Model load(byte[] onnx) {
        return new Model(Native.parse(engine, half, Objects.requireNonNull(onnx), false, null));
    }

    /** The same, from the bytes that remain in a buffer. */
    public Model load(ByteBuffer onnx) {
        return new Model(Native.parse(engine, half, NdArray.remaining(onnx), onnx.isDirect(), null));
    }

    /**
     * Loads a model from a source, with any files of weights that lie beside it: a .caffemodel, or an
     * ONNX model's external data. They pass through a temporary folder inside {@code scratch}, so
     * they take no room in the Java heap.
     */
    public Model load(Source source, File scratch, String name, String... weights) throws IOException {
        File folder = new File(scratch, "anycl-" + UUID.randomUUID());
        if (!folder.mkdirs()) throw new IOException("cannot make the folder " + folder);
        try {
            File model = copy(source, name, folder), caffemodel = null;
            for (String other : weights) {
                File file = copy(source, other, folder);
                if (other.endsWith(".caffemodel")) caffemodel = file;
            }
            return caffemodel == null ? load(model) : loadCaffe(model, caffemodel);
        } finally {
            for (File file : folder.listFiles()) file.delete();
            folder.delete();
        }
    }

    private static File copy(Source source, String name, File folder) throws IOException {
        File file = new File(folder, new File(name).getName());
        try (InputStream in = source.open(name); OutputStream out = new FileOutputStream(file)) {
            if (in == null) throw new IOException("there is no file " + name);
            byte[] bytes = new byte[1 << 16];
            for (int count; (count = in.read(bytes)) >= 0; ) out.write(bytes, 0, count);
        }
        return file;
    }
}
