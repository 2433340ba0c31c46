package org.anycl;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;

/** Frees a resource that has become unreachable. Java 8 and Android 5 have no Cleaner to do it. */
final class Cleanup extends PhantomReference<Resource> {
    private static final ReferenceQueue<Resource> UNREACHABLE = new ReferenceQueue<>();
    /** A reference is put in its queue only if it is still reachable itself. */
    private static final Set<Cleanup> OPEN = Collections.synchronizedSet(new HashSet<Cleanup>());
    private static final Object FREEING = new Object();
    private static boolean isExiting;

    static {
        Thread thread = new Thread(Cleanup::freeUnreachable, "anycl-cleanup");
        thread.setDaemon(true);
        thread.start();
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(Cleanup::stop));
        } catch (IllegalStateException alreadyExiting) {
            stop();
        }
    }

    private final long handle;

    Cleanup(Resource resource) {
        super(resource, UNREACHABLE);
        handle = resource.handle;
        OPEN.add(this);
    }

    void free() {
        OPEN.remove(this);
        Native.close(handle);
    }

    /** Drivers are torn down as the process exits, so the thread must be out of them by then. */
    private static void stop() {
        synchronized (FREEING) {
            isExiting = true;
        }
    }

    private static void freeUnreachable() {
        while (true) {
            try {
                Cleanup next = (Cleanup) UNREACHABLE.remove();
                synchronized (FREEING) {
                    if (isExiting) return;
                    next.free();
                }
            } catch (InterruptedException | AnyclException ignored) {
                // There is no caller to tell, and the other resources still need this thread.
            }
        }
    }
}
