from tests.support.snippets import assert_passes, assert_stops, assert_suspects, each, snippet

PER_ITEM = {
    "Prisma": snippet(
        "lib/orders.ts",
        """
        for (const order of orders) {
          »order.user = await prisma.user.findUnique({ where: { id: order.userId } });
        }
        """,
    ),
    "Supabase": snippet(
        "lib/badges.ts",
        """
        for (const badge of badges) {
          »const { error } = await supabase.from("badges").insert(badge);
          if (error) throw error;
        }
        """,
    ),
    "by index": snippet(
        "lib/orders.js",
        """
        for (let i = 0; i < ids.length; i++) {
          »rows.push(await pool.query("select * from orders where id = $1", [ids[i]]));
        }
        """,
    ),
    "Mongoose": snippet("lib/orders.js", "»for (const id of ids) users.push(await User.findById(id));"),
    "through a function": snippet(
        "lib/orders.ts",
        """
        const userOf = (id) => prisma.user.findUnique({ where: { id } });
        for (const order of orders) {
          »order.user = await userOf(order.userId);
        }
        """,
    ),
    "batch taken apart": snippet(
        "lib/orders.ts",
        """
        -await prisma.order.updateMany({ where: { id: { in: ids } }, data: { paid: true } });
        +for (const id of ids) {
        +  »await prisma.order.update({ where: { id }, data: { paid: true } });
        +}
        """,
    ),
    "Django": snippet(
        "shop/views.py",
        """
        for order in orders:
            »order.customer = Customer.objects.get(id=order.customer_id)
        """,
    ),
    "Django comprehension": snippet(
        "shop/views.py", "»customers = [Customer.objects.get(id=order.customer_id) for order in orders]"
    ),
    "SQLAlchemy": snippet(
        "shop/orders.py",
        """
        for order in orders:
            »users.append(session.query(User).filter_by(id=order.user_id).first())
        """,
    ),
    "SQLModel": snippet(
        "shop/orders.py",
        """
        for order in orders:
            »users.append(await session.get(User, order.user_id))
        """,
    ),
}
FINE = {
    "batches": snippet("lib/orders.ts", "for (const chunk of chunks) await prisma.order.createMany({ data: chunk });"),
    "written out": snippet(
        "lib/orders.ts",
        'for (const state of ["open", "paid"]) counts.push(await prisma.order.count({ where: { state } }));',
    ),
    "pages": snippet("lib/orders.ts", "while (more) more = await prisma.order.findMany({ cursor });"),
    "own values for each row": snippet(
        "lib/orders.ts",
        "for (const row of rows) await prisma.order.update({ where: { id: row.id }, data: { rank: row.rank } });",
    ),
    "other work for each item": snippet(
        "lib/orders.ts", "for (const id of ids) await send(await prisma.user.findUnique({ where: { id } }));"
    ),
    "each new id is needed": snippet(
        "lib/orders.ts",
        """
        for (const row of rows) {
          const order = await prisma.order.create({ data: row });
          ids.set(row.key, order.id);
        }
        """,
    ),
    "seed": snippet("prisma/seed.ts", "for (const user of users) await prisma.user.create({ data: user });"),
    "Alembic": snippet(
        "alembic/versions/a1_names.py",
        """
        for row in rows:
            session.execute(select(User).where(User.id == row.id)).first()
        """,
    ),
    "HTTP session": snippet(
        "shop/feeds.py",
        """
        for url in urls:
            pages.append(session.get(url))
        """,
    ),
}
SUSPECT = {
    "the latest few of each": snippet(
        "lib/orders.ts",
        "»for (const shop of shops) shop.orders = await prisma.order.findMany({ where: { shop }, take: 5 });",
    ),
    "beside an update": snippet(
        "lib/orders.ts",
        """
        for (const { id, rank } of gone) {
          »await prisma.order.delete({ where: { id } });
          await prisma.order.updateMany({ where: { rank: { gt: rank } }, data: { rank: { decrement: 1 } } });
        }
        """,
    ),
    "clean-up after an error": snippet(
        "lib/orders.ts",
        """
        if (insertError) {
          »for (const id of created) await supabase.from("orders").delete().eq("id", id);
        }
        """,
    ),
    "clean-up in a catch": snippet(
        "lib/orders.ts",
        """
        try { await pay(); } catch {
          »for (const id of created) await prisma.order.delete({ where: { id } });
        }
        """,
    ),
    "own values for each row": snippet(
        "lib/orders.ts",
        """
        »for (const row of rows) await prisma.order.update({ where: { id: row.id }, data: { rank: row.rank } });
        """,
    ),
}


@each(PER_ITEM)
def test_a_query_for_each_item_stops(code):
    assert_stops("query_in_loop", code)


@each(FINE)
def test_a_loop_that_is_bounded_or_cannot_be_one_query_passes(code):
    assert_passes("query_in_loop", code)


@each(SUSPECT)
def test_a_query_that_may_be_needed_for_each_item_is_only_info(code):
    assert_suspects("query_in_loop", code)
