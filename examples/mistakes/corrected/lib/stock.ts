import { asShop } from "@/lib/supabase";

export async function takeOne(id: string) {
  const { data } = await asShop().from("products").select("stock").eq("id", id).single();
  if (!data?.stock) return false;
  const taken = await asShop().from("products").update({ stock: data.stock - 1 }).eq("id", id)
    .eq("stock", data.stock)
    .select();
  return Boolean(taken.data?.length);
}
