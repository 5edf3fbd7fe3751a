"""Points most of schemathesis's requests at things that exist, so that they reach further than a 404."""

import functools
import os
import random
import time
from typing import Any

import requests
import schemathesis

API = os.environ["DESK"] + "/api/v1"
AS_ADMIN = {"Authorization": "Bearer " + os.environ["ADMIN_TOKEN"]}
AS_SERVICE = {"Authorization": "Bearer " + os.environ["SERVICE_TOKEN"]}
OF_SERVICES = ("/sagas", "/events", "/reply")
CHANCE = random.Random()
LISTED_AT = {"messages": "dead-letters"}


@functools.lru_cache
def items_of(kind: str, _period: int) -> list[dict[str, Any]]:
    listed = requests.get(f"{API}/{LISTED_AT.get(kind, kind)}", headers=AS_ADMIN, timeout=30).json()
    # It must not revoke its own tokens.
    return [item for item in listed.get("items", []) if not str(item.get("name")).endswith("script")]


def some_item(kind: str) -> dict[str, Any]:
    return CHANCE.choice(items_of(kind, int(time.monotonic() / 3)) or [{}])


@schemathesis.hook
def before_call(_context: object, case: schemathesis.Case, _kwargs: object) -> None:
    is_a_services = case.method == "POST" and case.path.endswith(OF_SERVICES)
    case.headers.update(AS_SERVICE if is_a_services else AS_ADMIN)
    kind = case.path.split("/")[3]
    if kind != "tokens" and CHANCE.random() < 0.2:
        return
    real = {"saga": "checkout", "order_id": some_item("orders").get("id")}
    if "id" in case.path_parameters:
        item = some_item(kind)
        case.path_parameters["id"] = item.get("message_id" if kind == "messages" else "id", "none")
        real["version"] = item.get("version")
    if isinstance(case.body, dict):
        case.body.update({field: value for field, value in real.items() if field in case.body})
