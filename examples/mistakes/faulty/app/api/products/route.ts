import { asCustomer } from "@/lib/supabase";

export async function GET(request: Request) {
  const text = new URL(request.url).searchParams.get("q") ?? "";
  const supabase = await asCustomer();
  const { data } = await supabase.from("products").select("id, name").or(`name.ilike.%${text}%,sku.eq.${text}`);
  return Response.json(data);
}
