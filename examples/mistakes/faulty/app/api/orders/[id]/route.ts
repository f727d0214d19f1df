import { requireUser } from "@/lib/auth";
import { asShop } from "@/lib/supabase";

export async function GET(request: Request, { params }: { params: Promise<{ id: string }> }) {
  await requireUser();
  const { id } = await params;
  const { data } = await asShop().from("orders").select().eq("id", id).single();
  return Response.json(data);
}
