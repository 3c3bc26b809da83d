import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.ServiceUrlProvider;
import org.apache.pulsar.client.impl.ControlledClusterFailover;

/** Applications that produce until they are killed. Arguments: SERVICE_URL (TOPIC FAILOVER_URL)... */
public final class Producers {
    private Producers() {
    }

    public static void main(String[] args) throws IOException {
        for (int i = 1; i < args.length; i += 2) {
            String topic = args[i];
            ServiceUrlProvider provider = ControlledClusterFailover.builder()
                    .defaultServiceUrl(args[0])
                    .urlProvider(args[i + 1])
                    .checkInterval(500, TimeUnit.MILLISECONDS)
                    .build();
            PulsarClient client = PulsarClient.builder()
                    .serviceUrlProvider(provider)
                    .maxBackoffInterval(1, TimeUnit.SECONDS)
                    .build();
            // One producer for the whole run: the application does nothing to fail over.
            Producer<byte[]> producer = client.newProducer().topic(topic).sendTimeout(2, TimeUnit.SECONDS).create();
            new Thread(() -> produce(producer)).start();
        }
    }

    private static void produce(Producer<byte[]> producer) {
        for (long n = 0; !Thread.currentThread().isInterrupted(); n++) {
            try {
                producer.send(Long.toString(n).getBytes(StandardCharsets.UTF_8));
                Thread.sleep(100);
            } catch (PulsarClientException e) {
                System.out.println(producer.getTopic() + ": " + e);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
