import java.io.FileOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;

/** Makes each of two calls from one known place, for as many ms as its argument says, and sleeps. */
public class Shop {
    static long millis;

    static class Till {
        void ring(FileOutputStream out) throws IOException {
            print(out);
        }

        void print(FileOutputStream out) throws IOException {
            out.write(1);
        }
    }

    static void sell() throws IOException {
        Till till = new Till();
        try (FileOutputStream out = new FileOutputStream("/dev/null")) {
            for (long end = System.currentTimeMillis() + millis; System.currentTimeMillis() < end;) {
                till.ring(out);
            }
        }
    }

    static void count() {
        try (RandomAccessFile stock = new RandomAccessFile("/dev/zero", "r")) {
            for (long end = System.currentTimeMillis() + millis; System.currentTimeMillis() < end;) {
                stock.seek(0);
            }
        } catch (IOException error) {
            throw new IllegalStateException(error);
        }
    }

    static void rest() throws InterruptedException {
        Thread.sleep(millis / 2);
    }

    public static void main(String[] arguments) throws Exception {
        millis = Long.parseLong(arguments[0]);
        System.out.println("ready");
        System.in.read();
        Thread counter = new Thread(Shop::count, "keeper-of-the-stock-№1");
        counter.start();
        sell();
        counter.join();
        rest();
    }
}
