import Stripe from "stripe";
import { requireUser } from "@/lib/auth";

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY!);

export async function POST(request: Request) {
  const user = await requireUser();
  const product = await request.json();
  const price_data = { currency: "eur", unit_amount: product.price_cents, product_data: { name: product.name } };
  const line_items = [{ price_data, quantity: 1 }];
  const session = await stripe.checkout.sessions.create({ mode: "payment", customer_email: user.email, line_items });
  return Response.json({ url: session.url });
}
