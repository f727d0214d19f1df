import { requireUser } from "@/lib/auth";
import { asShop } from "@/lib/supabase";

export async function GET(request: Request, { params }: { params: Promise<{ id: string }> }) {
  const user = await requireUser();
  const { id } = await params;
  const { data } = await asShop().from("orders").select().eq("id", id).eq("user_id", user.id).single();
  return Response.json(data);
}
