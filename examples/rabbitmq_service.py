"""A stock service that takes a saga's steps from the queue `stock`. Its argument is the broker's address."""

import json
import sys
from typing import Any

import pika

# A real service keeps these in its database, and changes them in one transaction with its stock.
replies: dict[str, dict[str, Any]] = {}
reserved: set[str] = set()
REFUSED = {"outcome": "refused", "reason": "out of stock"}


def decide(message_id: str, step: dict[str, Any]) -> dict[str, Any]:
    if "undoes" in step:
        # An undo can overtake its action, which must then be refused.
        replies.setdefault(step["undoes"], REFUSED)
        reserved.discard(step["undoes"])
    elif len(reserved) >= 2:
        return REFUSED
    else:
        reserved.add(message_id)
    return {"outcome": "done", "result": {"reservations": len(reserved)}}


def handle(_: object, delivery: pika.spec.Basic.Deliver, asked: pika.BasicProperties, body: bytes) -> None:
    message_id = str(asked.message_id)
    if message_id not in replies:
        replies[message_id] = decide(message_id, json.loads(body))
    answer = pika.BasicProperties(correlation_id=asked.correlation_id, delivery_mode=2)
    channel.basic_publish("", str(asked.reply_to), json.dumps(replies[message_id]), answer, mandatory=True)
    channel.basic_ack(delivery.delivery_tag or 0)


channel = pika.BlockingConnection(pika.URLParameters(sys.argv[1])).channel()
channel.confirm_delivery()
channel.queue_declare("stock", durable=True)
channel.basic_consume("stock", handle)
channel.start_consuming()
