package org.anycl;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** An input or an output of a model, as its file declares it. */
public final class Port {
    private final String name, type, shape;

    private Port(String name, String type, String shape) {
        this.name = name;
        this.type = type;
        this.shape = shape;
    }

    static List<Port> list(String[] fields) {
        List<Port> ports = new ArrayList<>();
        for (int at = 0; at < fields.length; at += 3) ports.add(new Port(fields[at], fields[at + 1], fields[at + 2]));
        return Collections.unmodifiableList(ports);
    }

    public String getName() { return name; }

    /** Its type, or null if the file does not say. */
    public ElementType getType() { return ElementType.numbered(Integer.parseInt(type)); }

    /** The size of each axis, with -1 where the file names none; or null if it gives no shape. */
    public int[] getShape() {
        if (shape.equals("?")) return null;
        String[] words = shape.isEmpty() ? new String[0] : shape.split(" ");
        int[] sizes = new int[words.length];
        for (int i = 0; i < sizes.length; i++) sizes[i] = (int) Math.min(Long.parseLong(words[i]), Integer.MAX_VALUE);
        return sizes;
    }

    @Override public String toString() { return name + ": " + getType() + Arrays.toString(getShape()); }
}
