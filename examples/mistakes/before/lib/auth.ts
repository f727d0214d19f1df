import { redirect } from "next/navigation";
import { asCustomer } from "@/lib/supabase";

export async function requireUser() {
  const supabase = await asCustomer();
  const { data: { user } } = await supabase.auth.getUser();
  if (!user) redirect("/login");
  return user;
}

export async function requireAdmin() {
  const user = await requireUser();
  if (user.app_metadata.role !== "admin") redirect("/login");
  return user;
}
