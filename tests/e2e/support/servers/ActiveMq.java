import com.sun.net.httpserver.*;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.management.*;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.jmx.QueueViewMBean;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.broker.jmx.BrokerMBeanSupport;
import org.jolokia.backend.BackendManager;
import org.jolokia.config.ConfigKey;
import org.jolokia.config.Configuration;
import org.jolokia.http.HttpRequestHandler;
import org.jolokia.util.QuietLogHandler;

/** Debian's ActiveMQ has no web console, so this serves its Jolokia. Arguments: port, user, password. */
public class ActiveMq {
  public interface ArtemisQueue {
    long getMessageCount();
  }

  static final MBeanServer MBEANS = ManagementFactory.getPlatformMBeanServer();
  static final BrokerService BROKER = new BrokerService();

  public static void main(String[] arguments) throws Exception {
    BROKER.setBrokerName("shop");
    BROKER.setPersistent(false);
    BROKER.getManagementContext().setCreateConnector(false);
    BROKER.start();

    var settings = new Configuration(ConfigKey.AGENT_ID, "test");
    var log = new QuietLogHandler();
    var jolokia = new HttpRequestHandler(settings, new BackendManager(settings, log), log);
    var login = new BasicAuthenticator("ActiveMQRealm") {
      @Override
      public boolean checkCredentials(String user, String password) {
        return user.equals(arguments[1]) && password.equals(arguments[2]);
      }
    };
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])), 0);
    for (String root : List.of("/api/jolokia", "/console/jolokia")) {
      server.createContext(root, exchange -> {
        var uri = exchange.getRequestURI();
        // The web console's policy checks the origin strictly.
        if (exchange.getRequestHeaders().getFirst("Origin") == null) {
          reply(exchange, 403, "no Origin");
          return;
        }
        var path = uri.getPath().substring(root.length());
        reply(exchange, 200, jolokia.handleGetRequest(uri.toString(), path, Map.of()).toJSONString());
      }).setAuthenticator(login);
    }
    server.createContext("/fill", ActiveMq::fill);
    server.start();
  }

  /** The body's lines are the broker's kind, the queue and its length. */
  static void fill(HttpExchange exchange) throws java.io.IOException {
    var lines = new String(exchange.getRequestBody().readAllBytes(), StandardCharsets.UTF_8).split("\n");
    try {
      if (lines[0].equals("activemq")) {
        fillClassic(lines[1], Integer.parseInt(lines[2]));
      } else {
        standInForArtemis(lines[1], Integer.parseInt(lines[2]));
      }
      reply(exchange, 200, "done");
    } catch (Exception error) {
      error.printStackTrace();
      reply(exchange, 500, error.toString());
    }
  }

  static void fillClassic(String queue, int length) throws Exception {
    BROKER.getAdminView().addQueue(queue);
    var name = BrokerMBeanSupport.createDestinationName(BROKER.getBrokerObjectName(), new ActiveMQQueue(queue));
    var view = JMX.newMBeanProxy(MBEANS, name, QueueViewMBean.class);
    view.purge();
    for (int i = 0; i < length; i++) view.sendTextMessage("job");
  }

  static void standInForArtemis(String queue, int length) throws Exception {
    var name = new ObjectName("org.apache.activemq.artemis:broker=\"shop\",component=addresses,address=\"orders\","
        + "subcomponent=queues,routing-type=\"anycast\",queue=" + ObjectName.quote(queue));
    MBEANS.registerMBean(new StandardMBean((ArtemisQueue) () -> length, ArtemisQueue.class), name);
  }

  static void reply(HttpExchange exchange, int status, String body) throws java.io.IOException {
    var bytes = body.getBytes(StandardCharsets.UTF_8);
    exchange.sendResponseHeaders(status, bytes.length);
    try (var out = exchange.getResponseBody()) {
      out.write(bytes);
    }
  }
}
