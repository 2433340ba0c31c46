<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.anycl">
    <uses-sdk android:minSdkVersion="21" />
    <application>
        <uses-native-library android:name="libOpenCL.so" android:required="false" />
        <uses-native-library android:name="libOpenCL-pixel.so" android:required="false" />
        <uses-native-library android:name="libOpenCL-car.so" android:required="false" />
        <uses-native-library android:name="libGLES_mali.so" android:required="false" />
        <uses-native-library android:name="libmali.so" android:required="false" />
        <uses-native-library android:name="libPVROCL.so" android:required="false" />
        <uses-native-library android:name="libOpenCL_adreno.so" android:required="false" />
        <uses-native-library android:name="libllvm-a3xx.so" android:required="false" />
    </application>
</manifest>
