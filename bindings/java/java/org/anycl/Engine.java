package org.anycl;

import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** A device and its queue. Its tensors and models stay usable after it is closed. */
public final class Engine extends Resource {
    /** Chooses the device and the folders of an engine. */
    public static final class Builder {
        private String device = "", cacheDir = "", dataDir = "";

        private Builder() {}

        /**
         * Names the device: "gpu", "cpu", "accelerator", "native", a selector, part of a name, or a
         * comma list of those in order of preference.
         */
        public Builder device(String device) {
            this.device = Objects.requireNonNull(device);
            return this;
        }

        /** Keeps compiled kernels in this folder. */
        public Builder cacheDir(File folder) {
            cacheDir = folder.getAbsolutePath();
            return this;
        }

        /** Reads tuning results from this folder. */
        public Builder dataDir(File folder) {
            dataDir = folder.getAbsolutePath();
            return this;
        }

        /** Opens the best device that fits. */
        public Engine open() { return new Engine(Native.open(device, cacheDir, dataDir)); }
    }

    private Engine(long handle) { super(handle); }

    public static Builder builder() { return new Builder(); }

    /** Opens the best device: a GPU, an accelerator, an OpenCL CPU device or native threads. */
    public static Engine open() { return builder().open(); }

    /** Every OpenCL device, and then native threads. */
    public static List<Device> devices() {
        String[] fields = Native.devices();
        List<Device> devices = new ArrayList<>();
        for (int at = 0; at < fields.length; at += Device.FIELDS) devices.add(new Device(fields, at));
        return devices;
    }

    public Device getDevice() { return new Device(Native.deviceAndNotes(this), 0); }

    /** What a user should know about the opening, such as why a better device was passed over. */
    public List<String> getNotes() {
        String[] fields = Native.deviceAndNotes(this);
        return Arrays.asList(fields).subList(Device.FIELDS, fields.length);
    }

    /** Copies an array to the device. */
    public Tensor tensor(NdArray array) { return new Tensor(Native.tensor(this, array.header, array.data)); }

    /** Queues the product of two tensors of one floating-point type, by the rules of NumPy's matmul. */
    public Tensor matmul(Tensor a, Tensor b) { return new Tensor(Native.matmul(this, a, b)); }

    /** Waits for everything that is queued. */
    public void finish() { Native.finish(this); }

    /** Loads an ONNX or Caffe file. {@link #modelLoader} has the other ways. */
    public Model loadModel(File file) { return modelLoader().load(file); }

    public ModelLoader modelLoader() { return new ModelLoader(this, false); }
}
