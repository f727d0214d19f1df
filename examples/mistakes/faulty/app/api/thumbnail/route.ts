import { requireUser } from "@/lib/auth";
import { download } from "@/lib/images";

export async function POST(request: Request) {
  await requireUser();
  const { image } = await request.json();
  return new Response(await download(decodeURIComponent(image)));
}
