package org.anycl;

/** The type of an element. A complex number is two floats of that many bits. */
public enum ElementType {
    // The native library numbers them from 1 in this order.
    F16(2), BF16(2), F32(4), F64(8), COMPLEX32(8), COMPLEX64(16),
    I8(1), U8(1), I16(2), U16(2), I32(4), U32(4), I64(8), U64(8), BOOL(1);

    private static final ElementType[] ALL = values();
    private final int bytes;

    ElementType(int bytes) { this.bytes = bytes; }

    /** The size of one element. */
    public int getBytes() { return bytes; }

    static ElementType numbered(int number) { return number == 0 ? null : ALL[number - 1]; }
}
