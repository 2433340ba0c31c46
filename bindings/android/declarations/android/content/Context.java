package android.content;

/** The methods of Android's class that anycl calls, so that it builds with no SDK. It is not shipped. */
public abstract class Context {
    public abstract java.io.File getCacheDir();
    public abstract java.io.File getFilesDir();
    public abstract android.content.res.AssetManager getAssets();
}
