package org.anycl;

/** A call failed. The message names the cause. */
public final class AnyclException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The kinds of failure. */
    public enum Kind {
        /** Sizes or types do not agree, or a model is damaged. */
        INVALID_ARGUMENT,
        /** No device that was asked for can be used. */
        NO_DEVICE,
        /** The device or anycl cannot do what was asked. */
        UNSUPPORTED,
        /** Memory ran out, or a tensor is larger than the device allows. */
        OUT_OF_MEMORY,
        /** The driver failed. If it ended queued work, the engine refuses every later call. */
        DRIVER,
        /** A file cannot be read. */
        FILE,
        /** A bug in anycl. */
        INTERNAL
    }

    private final Kind kind;

    AnyclException(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }

    static AnyclException invalid(String message) {
        return new AnyclException(Kind.INVALID_ARGUMENT, message);
    }

    public Kind getKind() { return kind; }
}
