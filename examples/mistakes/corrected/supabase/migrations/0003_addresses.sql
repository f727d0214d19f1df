create table public.addresses (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null references auth.users on delete cascade,
  street text not null
);
alter table public.addresses enable row level security;
grant select, update on public.addresses to authenticated;

create policy "Customers manage the address of their own orders" on public.addresses
  using (user_id = auth.uid());

create index on public.addresses (user_id);
