// Serves one PGlite database over standard input and output: a line of JSON in, a line of JSON out.
// Arguments: the most memory in MB, the extensions to offer, and the snapshot to start from, if any.
import "./offline.mjs";
import fs from "node:fs";
import readline from "node:readline";
import { PGlite, protocol } from "@electric-sql/pglite";

const OUT_OF_MEMORY = 70;
const MAX_ROWS = 200_000;
const MAX_NOTICES = 20;

const [maxMegabytes, names, snapshot] = process.argv.slice(2);

const extensions = {};
for (const name of names.split(" ").filter(Boolean)) {
  const module = name === "vector" ? "@electric-sql/pglite-pgvector" : `@electric-sql/pglite/contrib/${name}`;
  extensions[name] = (await import(module))[name];
}

const db = await PGlite.create({
  extensions,
  loadDataDir: snapshot ? new Blob([fs.readFileSync(snapshot)]) : undefined,
  initDbStartParams: ["--wal-segsize=1"],
  // With more stack than this, runaway recursion breaks the engine before PostgreSQL can refuse it.
  postgresqlconf: ["max_stack_depth = 100kB", "min_wal_size = 2MB", "max_wal_size = 8MB", "timezone = 'UTC'"],
});

// Tables and temporary files are kept outside WebAssembly's memory, which alone has a cap of its own.
const files = db.Module.FS;
const write = files.write;
let writes = 0;
files.write = (...args) => {
  if ((++writes % 256 === 0 || args[3] > 2 ** 20) && process.memoryUsage.rss() > maxMegabytes * 2 ** 20) {
    process.exit(OUT_OF_MEMORY);
  }
  return write(...args);
};

async function run(sql) {
  const answer = { rows: [], tags: [], notices: [] };
  const parser = new protocol.Parser();
  const take = (message) => {
    const { name, code, position, severity, detail, table, constraint, routine } = message;
    const report = { code, message: message.message, position: Number(position ?? 0), severity, detail };
    if (name === "rowDescription") answer.rows = [];
    if (name === "dataRow" && answer.rows.length < MAX_ROWS) answer.rows.push(message.fields);
    if (name === "commandComplete") answer.tags.push(message.text);
    if (name === "emptyQuery") answer.tags.push("");
    if (name === "notice" && answer.notices.length < MAX_NOTICES) answer.notices.push(report);
    if (name === "error") answer.error = { ...report, table, constraint, routine };
    if (name === "readyForQuery") answer.status = message.status;
  };
  await db.execProtocolRawStream(protocol.serialize.query(sql), {
    syncToFs: false,
    onRawData: (data) => parser.parse(data, take),
  });
  return answer;
}

const send = (data) => new Promise((done) => process.stdout.write(data, done));

for await (const line of readline.createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  if ("sql" in request) {
    await send(JSON.stringify(await run(request.sql)) + "\n");
  } else {
    const archive = Buffer.from(await (await db.dumpDataDir("none")).arrayBuffer());
    await send(JSON.stringify({ size: archive.length }) + "\n");
    await send(archive);
  }
}
process.exit(0);
