package org.apache.hadoop.hive.llap.io.api;

/** Hive's executor asks this class whether it runs inside an LLAP daemon. Spark leaves its jar out. */
public class LlapProxy {
    public static boolean isDaemon() {
        return false;
    }
}
