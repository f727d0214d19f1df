import { requireAdmin } from "@/lib/auth";
import { asShop } from "@/lib/supabase";

export async function GET() {
  await requireAdmin();
  const { data } = await asShop().from("products").select();
  return Response.json(data);
}
