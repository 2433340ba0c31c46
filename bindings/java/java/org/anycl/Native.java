package org.anycl;

import java.util.Locale;

/** The methods of the native library. Its source says how their arguments are laid out. */
final class Native {
    static {
        System.loadLibrary("anycl_jni");
    }

    private Native() {}

    static native String[] devices();
    static native long open(String device, String cacheDir, String dataDir);
    static native String[] deviceAndNotes(Engine engine);
    static native void finish(Engine engine);
    static native void close(long handle);
    static native long tensor(Engine engine, int[] header, Object data);
    static native int[] tensorHeader(Tensor tensor);
    static native byte[] read(Tensor tensor);
    static native long matmul(Engine engine, Tensor a, Tensor b);
    static native long load(Engine engine, boolean half, String path, String weights);
    static native long parse(Engine engine, boolean half, Object model, boolean isDirect, byte[] weights);
    static native String[] ports(Model model, boolean outputs);
    static native void run(Model model, Object[] inputs, Object[] outputs);
    static native void runOnDevice(Model model, Tensor[] inputs, long[] outputs);

    /** The native library calls this for the exception that it throws. */
    static RuntimeException exception(String kind, String message) {
        if (kind.equals("Closed")) return new IllegalStateException(message);
        if (kind.equals("Null")) return new NullPointerException(message);
        return new AnyclException(constant(kind, AnyclException.Kind.INTERNAL), message);
    }

    /** The constant that Rust calls by this name, such as OUT_OF_MEMORY for "OutOfMemory". */
    static <E extends Enum<E>> E constant(String name, E otherwise) {
        for (E known : otherwise.getDeclaringClass().getEnumConstants()) {
            if (known.name().replace("_", "").equals(name.toUpperCase(Locale.ROOT))) return known;
        }
        return otherwise;
    }
}
