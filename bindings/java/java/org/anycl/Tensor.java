package org.anycl;

import java.util.Arrays;

/** An array on an engine's device. It never changes. */
public final class Tensor extends Resource {
    Tensor(long handle) { super(handle); }

    public ElementType getType() { return ElementType.numbered(Native.tensorHeader(this)[0]); }

    public int[] getShape() {
        int[] header = Native.tensorHeader(this);
        return Arrays.copyOfRange(header, 1, header.length);
    }

    /** Waits for the tensor, and copies it to the host's memory. */
    public NdArray read() { return new NdArray(Native.tensorHeader(this), Native.read(this)); }
}
