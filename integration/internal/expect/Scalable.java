import org.apache.pulsar.client.api.v5.PulsarClient;
import org.apache.pulsar.client.api.v5.schema.Schema;

/** Sends ten messages to each scalable topic. The arguments are a service URL and the topics. */
public class Scalable {
    public static void main(String[] args) throws Exception {
        var client = PulsarClient.builder().serviceUrl(args[0]).build();
        for (int i = 1; i < args.length; i++) {
            var producer = client.newProducer(Schema.string()).topic(args[i]).create();
            for (int sent = 0; sent < 10; sent++) {
                producer.newMessage().value("precious").send();
            }
            producer.close();
        }
        System.exit(0);
    }
}
