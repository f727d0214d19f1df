import { requireUser } from "@/lib/auth";
import { asShop } from "@/lib/supabase";

export async function PATCH(request: Request) {
  const user = await requireUser();
  const changes = { name: (await request.json()).name };
  await asShop().from("profiles").update(changes).eq("id", user.id);
  return new Response("Saved");
}
