// Ships three orders with pg-boss. All but the first fail while the file `broken` exists.

const { appendFileSync, existsSync } = require("node:fs");
const { PgBoss } = require("pg-boss");

async function ship([{ data }]) {
  if (data.orderId !== "ord-1001" && existsSync("broken")) {
    appendFileSync("journal", `failed ${data.orderId}\n`);
    throw new Error("the carrier is down");
  }
  appendFileSync("journal", `shipped ${data.orderId}\n`);
}

async function main() {
  const boss = new PgBoss(process.env.DATABASE_URL);
  boss.on("error", console.error);
  await boss.start();
  // Nothing works on this queue, so the copies of failed jobs wait there.
  await boss.createQueue("unshipped");
  await boss.createQueue("ship-order", { retryLimit: 0, deadLetter: "unshipped" });
  for (const orderId of ["ord-1001", "ord-1002", "ord-1003"]) {
    await boss.send("ship-order", { orderId });
  }
  await boss.work("ship-order", { pollingIntervalSeconds: 0.5 }, ship);
}

main();
