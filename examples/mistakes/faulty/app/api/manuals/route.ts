import { readFile } from "node:fs/promises";
import path from "node:path";

export async function GET(request: Request) {
  const name = new URL(request.url).searchParams.get("name") ?? "";
  return new Response(await readFile(path.join("manuals", name)));
}
