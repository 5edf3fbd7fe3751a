"""Reports an order's events with the CloudEvents SDK: python events.py DESK_URL TOKEN ORDER_ID"""

import sys
from typing import Any
from urllib.request import Request, urlopen

from cloudevents.core.bindings.http import HTTPMessage, to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent

desk, token, order_id = sys.argv[1:]


def event(kind: str, data: dict[str, Any]) -> CloudEvent:
    # An id that stays the same makes it safe to send again.
    attributes = {"id": f"{order_id} {kind}", "source": "/shop", "type": kind, "subject": order_id}
    return CloudEvent({**attributes, "specversion": "1.0", "datacontenttype": "application/json"}, data)


def post(message: HTTPMessage) -> None:
    headers = {**message.headers, "Authorization": f"Bearer {token}"}
    with urlopen(Request(f"{desk}/api/v1/events", message.body, headers), timeout=10) as response:
        print(response.read().decode())


total = {"amount": 4990, "currency": "EUR"}
post(to_structured_event(event("OrderPlaced", total)))
post(to_binary_event(event("StockReserved", {})))
post(to_binary_event(event("PaymentCaptured", total)))
