package android.content.res;

/** The method of Android's class that anycl calls, so that it builds with no SDK. It is not shipped. */
public abstract class AssetManager {
    public abstract java.io.InputStream open(String name) throws java.io.IOException;
}
