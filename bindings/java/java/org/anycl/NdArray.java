package org.anycl;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** An array of any rank in the host's memory, in row-major order. It needs no closing. */
public final class NdArray {
    /** The type's number, which is negated if the data is direct, and then the shape. */
    final int[] header;
    /** A byte[], or a direct ByteBuffer with no other bytes. */
    final Object data;

    NdArray(int[] header, Object data) {
        this.header = header;
        this.data = data;
    }

    /**
     * An array of any type, from the bytes that remain in a buffer of the native byte order. A direct
     * buffer is shared, so each run sees what it holds then. Any other is copied.
     */
    public static NdArray of(ElementType type, ByteBuffer buffer, int... shape) {
        if (type.getBytes() > 1 && buffer.order() != ByteOrder.nativeOrder()) {
            throw AnyclException.invalid("the buffer must have the order ByteOrder.nativeOrder()");
        }
        int[] header = header(type, buffer.remaining(), shape);
        if (buffer.isDirect()) header[0] = -header[0];
        return new NdArray(header, remaining(buffer));
    }

    // Each of these copies the values. With no shape, the array is a scalar.

    public static NdArray of(float[] values, int... shape) {
        NdArray array = zeros(ElementType.F32, values.length, shape);
        array.view().asFloatBuffer().put(values);
        return array;
    }

    public static NdArray of(double[] values, int... shape) {
        NdArray array = zeros(ElementType.F64, values.length, shape);
        array.view().asDoubleBuffer().put(values);
        return array;
    }

    public static NdArray of(int[] values, int... shape) {
        NdArray array = zeros(ElementType.I32, values.length, shape);
        array.view().asIntBuffer().put(values);
        return array;
    }

    public static NdArray of(long[] values, int... shape) {
        NdArray array = zeros(ElementType.I64, values.length, shape);
        array.view().asLongBuffer().put(values);
        return array;
    }

    public ElementType getType() { return ElementType.numbered(Math.abs(header[0])); }

    public int[] getShape() { return Arrays.copyOfRange(header, 1, header.length); }

    /** The elements' bytes, read-only and in the native order. Nothing is copied. */
    public ByteBuffer getBuffer() { return view().asReadOnlyBuffer().order(ByteOrder.nativeOrder()); }

    // Each of these copies the elements, which must have that type.

    public float[] toFloatArray() {
        float[] values = new float[count(ElementType.F32)];
        view().asFloatBuffer().get(values);
        return values;
    }

    public double[] toDoubleArray() {
        double[] values = new double[count(ElementType.F64)];
        view().asDoubleBuffer().get(values);
        return values;
    }

    public int[] toIntArray() {
        int[] values = new int[count(ElementType.I32)];
        view().asIntBuffer().get(values);
        return values;
    }

    public long[] toLongArray() {
        long[] values = new long[count(ElementType.I64)];
        view().asLongBuffer().get(values);
        return values;
    }

    @Override public String toString() { return getType() + Arrays.toString(getShape()); }

    /** What remains in a buffer, in a form that the native library reads. */
    static Object remaining(ByteBuffer buffer) {
        if (buffer.isDirect()) return buffer.slice();
        byte[] bytes = new byte[buffer.remaining()];
        buffer.duplicate().get(bytes);
        return bytes;
    }

    private static NdArray zeros(ElementType type, int count, int[] shape) {
        long bytes = (long) count * type.getBytes();
        if (bytes > Integer.MAX_VALUE) throw AnyclException.invalid("an array holds less than 2 GiB");
        return new NdArray(header(type, (int) bytes, shape), new byte[(int) bytes]);
    }

    private static int[] header(ElementType type, int bytes, int[] shape) {
        int[] header = new int[1 + shape.length];
        header[0] = type.ordinal() + 1;
        System.arraycopy(shape, 0, header, 1, shape.length);
        double wanted = type.getBytes();
        for (int size : shape) wanted *= size < 0 ? Double.NaN : size;
        if (wanted != bytes) {
            throw AnyclException.invalid(
                    bytes + " bytes are not an array of " + type + " with shape " + Arrays.toString(shape));
        }
        return header;
    }

    private ByteBuffer view() {
        ByteBuffer view = header[0] < 0 ? ((ByteBuffer) data).duplicate() : ByteBuffer.wrap((byte[]) data);
        return view.order(ByteOrder.nativeOrder());
    }

    private int count(ElementType wanted) {
        if (getType() != wanted) throw AnyclException.invalid("the array holds " + getType() + ", not " + wanted);
        return view().remaining() / wanted.getBytes();
    }
}
