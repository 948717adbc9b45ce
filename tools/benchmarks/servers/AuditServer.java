// An HTTP server on loopback that logs each request under one monitor.
// usage: java AuditServer.java PORT LOG sync|no-sync
import com.sun.net.httpserver.HttpServer;
import java.io.FileOutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;

public class AuditServer {
    public static void main(String[] args) throws Exception {
        var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0]));
        var log = new FileOutputStream(args[1], true);
        boolean syncs = args[2].equals("sync");
        var server = HttpServer.create(address, 128);

        server.createContext("/", exchange -> {
            synchronized (log) {
                log.write((System.nanoTime() + " " + exchange.getRequestURI() + "\n").getBytes());
                if (syncs)
                    log.getFD().sync();
            }
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        server.setExecutor(Executors.newFixedThreadPool(16));
        server.start();
    }
}
