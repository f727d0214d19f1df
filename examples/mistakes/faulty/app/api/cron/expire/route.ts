import { asShop } from "@/lib/supabase";

export async function GET(request: Request) {
  const secret = process.env.CRON_SECRET;
  if (secret && request.headers.get("authorization") !== `Bearer ${secret}`) {
    return new Response("Unauthorized", { status: 401 });
  }
  await asShop().from("orders").update({ status: "expired" }).eq("status", "pending");
  return new Response("Done");
}
