import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.AuthenticationFactory;
import org.apache.pulsar.client.api.Consumer;
import org.apache.pulsar.client.api.Message;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.PulsarClientException;
import org.apache.pulsar.client.api.Schema;
import org.apache.pulsar.client.api.ServiceUrlProvider;
import org.apache.pulsar.client.api.schema.GenericRecord;
import org.apache.pulsar.client.api.schema.GenericSchema;
import org.apache.pulsar.client.impl.ControlledClusterFailover;
import org.apache.pulsar.common.schema.SchemaInfo;
import org.apache.pulsar.common.schema.SchemaType;

/**
 * An application that writes orders in a new Avro schema and reads them in an old one, until it is killed.
 * Arguments: SERVICE_URL FAILOVER_URL TOKEN OLD_SCHEMA NEW_SCHEMA TOPIC...
 */
public final class Shop {
    private Shop() {
    }

    public static void main(String[] args) throws IOException {
        ServiceUrlProvider provider = ControlledClusterFailover.builder()
                .defaultServiceUrl(args[0])
                .urlProvider(args[1])
                .checkInterval(500, TimeUnit.MILLISECONDS)
                .build();
        PulsarClient client = PulsarClient.builder()
                .serviceUrlProvider(provider)
                .authentication(AuthenticationFactory.token(args[2]))
                .maxBackoffInterval(1, TimeUnit.SECONDS)
                .build();
        for (int i = 5; i < args.length; i++) {
            String topic = args[i];
            GenericSchema<GenericRecord> schema = avro(args[4]);
            client.newConsumer(avro(args[3])).topic(topic).subscriptionName("billing")
                    .messageListener((consumer, message) -> bill(topic, consumer, message)).subscribe();
            Producer<GenericRecord> producer = client.newProducer(schema).topic(topic).sendTimeout(2, TimeUnit.SECONDS).create();
            new Thread(() -> order(topic, producer, schema)).start();
        }
    }

    private static GenericSchema<GenericRecord> avro(String definition) {
        return Schema.generic(SchemaInfo.builder().name("Order").type(SchemaType.AVRO)
                .schema(definition.getBytes(StandardCharsets.UTF_8)).properties(Map.of()).build());
    }

    private static void bill(String topic, Consumer<GenericRecord> consumer, Message<GenericRecord> message) {
        System.out.println("read " + topic + " " + message.getValue().getField("id"));
        consumer.acknowledgeAsync(message);
    }

    private static void order(String topic, Producer<GenericRecord> producer, GenericSchema<GenericRecord> schema) {
        for (long id = 0; !Thread.currentThread().isInterrupted(); id++) {
            try {
                producer.send(schema.newRecordBuilder().set("id", id).set("note", "urgent").build());
                System.out.println("sent " + topic + " " + id);
                Thread.sleep(100);
            } catch (PulsarClientException e) {
                System.out.println(topic + ": " + e);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}
