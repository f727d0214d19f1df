import { asCustomer } from "@/lib/supabase";

export async function GET(request: Request) {
  const { searchParams, origin } = new URL(request.url);
  const supabase = await asCustomer();
  await supabase.auth.exchangeCodeForSession(searchParams.get("code") ?? "");
  const next = new URL(searchParams.get("next") ?? "/", origin);
  return Response.redirect(next.origin === origin ? next : origin);
}
