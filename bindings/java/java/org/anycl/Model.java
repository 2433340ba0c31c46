package org.anycl;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** An ONNX or Caffe model, loaded on an engine. */
public final class Model extends Resource {
    private final List<Port> inputs, outputs;

    Model(long handle) {
        super(handle);
        inputs = Port.list(Native.ports(this, false));
        outputs = Port.list(Native.ports(this, true));
    }

    /** The inputs that a run must be given. */
    public List<Port> getInputs() { return inputs; }

    public List<Port> getOutputs() { return outputs; }

    /**
     * Runs the model on arrays in the order of its inputs, and waits for its outputs. The first run
     * with new shapes takes longer, because it plans the work and may build kernels.
     */
    public List<NdArray> run(NdArray... arrays) {
        Object[] given = new Object[2 * arrays.length], found = new Object[2 * outputs.size()];
        for (int i = 0; i < arrays.length; i++) {
            given[2 * i] = arrays[i].header;
            given[2 * i + 1] = arrays[i].data;
        }
        Native.run(this, given, found);
        List<NdArray> results = new ArrayList<>();
        for (int at = 0; at < found.length; at += 2) results.add(new NdArray((int[]) found[at], found[at + 1]));
        return results;
    }

    /** The same, with inputs and outputs by name. */
    public Map<String, NdArray> run(Map<String, NdArray> arrays) {
        List<NdArray> given = new ArrayList<>();
        for (Port input : inputs) given.add(arrays.get(input.getName()));
        if (given.contains(null) || arrays.size() != given.size()) {
            throw AnyclException.invalid("the model's inputs are " + inputs + ", not " + arrays);
        }
        List<NdArray> found = run(given.toArray(new NdArray[0]));
        Map<String, NdArray> results = new LinkedHashMap<>();
        for (int i = 0; i < found.size(); i++) results.put(outputs.get(i).getName(), found.get(i));
        return results;
    }

    /** The same, with inputs and outputs on the device. The caller closes the outputs. */
    public List<Tensor> runOnDevice(Tensor... tensors) {
        long[] found = new long[outputs.size()];
        Native.runOnDevice(this, Objects.requireNonNull(tensors), found);
        List<Tensor> results = new ArrayList<>();
        for (long tensor : found) results.add(new Tensor(tensor));
        return results;
    }
}
