"""A shop's queues, one order, and a shipping consumer that rejects it while the file `broken` exists.

Each delivery is printed as a line of JSON. The argument is the broker's address.
"""

import json
import sys
from pathlib import Path

import pika

channel = pika.BlockingConnection(pika.URLParameters(sys.argv[1])).channel()
channel.confirm_delivery()
for exchange in ["orders", "dead"]:
    channel.exchange_declare(exchange, "topic", durable=True)
queues = [("shipping", "orders", {"x-dead-letter-exchange": "dead"}), ("mail", "orders", {}), ("shipping.dead", "dead", {})]
for queue, exchange, arguments in queues:
    channel.queue_declare(queue, durable=True, arguments=arguments)
    channel.queue_bind(queue, exchange, "order.*")


def handle(_, delivery, properties, body):
    is_rejected = delivery.consumer_tag == "shipping" and Path("broken").exists()
    seen = {"key": delivery.routing_key, "id": properties.message_id, "headers": properties.headers, "body": body.decode()}
    print(json.dumps({"by": delivery.consumer_tag, "is_rejected": is_rejected, **seen}, default=str), flush=True)
    if is_rejected:
        channel.basic_reject(delivery.delivery_tag, requeue=False)
    else:
        channel.basic_ack(delivery.delivery_tag)


headers = {"tenant": 7, "authorization": "Bearer hunter2hunter2", "tags": ["gift", True]}
placed = pika.BasicProperties(message_id="m-1", type="OrderPlaced", headers=headers, user_id="guest", delivery_mode=2)
channel.basic_publish("orders", "order.placed", '{"orderId":  "A-1", "n": 18446744073709551617}', placed)
for queue in ["shipping", "mail"]:
    channel.basic_consume(queue, handle, consumer_tag=queue)
channel.start_consuming()
