package org.anycl;

/**
 * An object with memory outside the Java heap. {@link #close} frees it at once, and otherwise it is
 * freed some time after it becomes unreachable. Any thread may use or close it. Using it after it is
 * closed throws {@link IllegalStateException}.
 */
public abstract class Resource implements AutoCloseable {
    /** The native library reads this field by its name. */
    final long handle;
    private final Cleanup cleanup;

    Resource(long handle) {
        this.handle = handle;
        cleanup = new Cleanup(this);
    }

    /** Frees it, once the calls that are using it have ended. Closing it again does nothing. */
    @Override public final void close() { cleanup.free(); }
}
