package org.anycl;

/** A device that an engine can run on. */
public final class Device {
    /** CPU is the host's processor through an OpenCL driver, and NATIVE is its threads with none. */
    public enum Kind { GPU, ACCELERATOR, CPU, OTHER, NATIVE }

    static final int FIELDS = 6;
    private final String[] fields;

    Device(String[] all, int first) { fields = java.util.Arrays.copyOfRange(all, first, first + FIELDS); }

    /** What to give to {@link Engine.Builder#device} for this device. */
    public String getSelector() { return fields[0]; }

    public String getName() { return fields[1]; }

    /** Its maker, which is empty for native threads. */
    public String getVendor() { return fields[2]; }

    public Kind getKind() { return Native.constant(fields[3], Kind.OTHER); }

    /** Its compute units, or the host's threads. */
    public int getComputeUnits() { return Integer.parseInt(fields[4]); }

    /** Its memory in bytes, or 0 for native threads. */
    public long getMemory() { return Long.parseLong(fields[5]); }

    @Override public String toString() { return getName(); }
}
