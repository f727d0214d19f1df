import { requireUser } from "@/lib/auth";
import { asShop } from "@/lib/supabase";

export async function GET() {
  await requireUser();
  const { data } = await asShop().from("profiles").select();
  return Response.json(data);
}
