create table public.products (
  id uuid primary key default gen_random_uuid(),
  name text not null,
  sku text not null,
  price_cents integer not null,
  stock integer not null default 0
);
alter table public.products enable row level security;
create policy "Anyone reads products" on public.products for select using (true);

create table public.profiles (
  id uuid primary key references auth.users on delete cascade,
  name text,
  discount_percent integer not null default 0
);
alter table public.profiles enable row level security;
create policy "Customers read their own profile" on public.profiles for select using (auth.uid() = id);
