// A stock and payment service for a saga. It keeps its books in memory, and never awaits between checking a key and
// storing its reply. A real one stores each reply in the transaction that does the work.

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

type Reply = [status: number, body: object];
type Message = { undoes?: string; amount?: number };

// By Idempotency-Key: what was asked, and what was answered.
const replies = new Map<string, { request?: string; reply: Reply }>();
const reservations = new Set<string>();

function work(key: string, path: string, { undoes, amount = 0 }: Message): Reply {
  if (undoes) {
    // An undo can overtake its action, which must then be refused.
    replies.getOrInsert(undoes, { reply: [422, { outcome: "refused", reason: "already undone" }] });
    reservations.delete(undoes);
  }
  if (path === "/reserve") reservations.add(key);
  if (path === "/charge" && amount > 10000) return [402, { outcome: "refused", reason: "over the card's limit" }];
  return [200, { reservations: reservations.size }];
}

function answer(key: unknown, path: string, body: string): Reply {
  if (typeof key !== "string") return [400, { detail: "no Idempotency-Key" }];
  // The same message can come twice. It gets the same reply, and the work is done once.
  const request = path + body;
  const first = replies.getOrInsertComputed(key, () => ({ request, reply: work(key, path, JSON.parse(body) as Message) }));
  return (first.request ?? request) === request ? first.reply : [422, { detail: "this key was used with other content" }];
}

const server = createServer((request, response) => {
  void text(request)
    .then((body) => answer(request.headers["idempotency-key"], request.url ?? "", body))
    .catch((): Reply => [400, { detail: "the body is not JSON" }])
    .then(([status, reply]) => response.writeHead(status).end(JSON.stringify(reply)));
});
server.listen(Number(process.argv[2] ?? 7801), "127.0.0.1", () => {
  console.log(`The service is at http://127.0.0.1:${(server.address() as AddressInfo).port}`);
});
