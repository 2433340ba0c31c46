package org.anycl;

/**
 * An object with memory outside the Java heap, which only {@link #close} frees. Any thread may use
 * or close it. Using it afterwards throws {@link IllegalStateException}.
 */
public abstract class Resource implements AutoCloseable {
    final long handle;

    Resource(long handle) { this.handle = handle; }

    /** Frees it, once the calls that are using it have ended. Closing it again does nothing. */
    @Override public final void close() { Native.close(handle); }
}
