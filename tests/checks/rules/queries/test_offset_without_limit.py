from tests.support.snippets import assert_passes, assert_stops, each, snippet

UNLIMITED = {
    "Prisma": snippet(
        "lib/orders.ts",
        """
        prisma.order.findMany({
          »skip: page * size,
        });
        """,
    ),
    "Drizzle": snippet("lib/orders.ts", "»const rows = await db.select().from(orders).offset(page * size);"),
    "SQLAlchemy": snippet("shop/orders.py", "»rows = session.query(Order).offset(skip).all()"),
    "SQLModel": snippet("shop/orders.py", "»rows = session.exec(select(Order).offset(skip)).all()"),
}
LIMITED = {
    "take": snippet("lib/orders.ts", "prisma.order.findMany({ skip, take });"),
    "spread": snippet("lib/orders.ts", "prisma.order.findMany({ skip, ...paging });"),
    "all but the newest": snippet("lib/orders.ts", "prisma.backup.findMany({ skip: MAX_BACKUPS, orderBy });"),
    "limited later": snippet(
        "shop/orders.py",
        """
        query = session.query(Order).offset(skip)
        rows = query.limit(size).all()
        """,
    ),
}


@each(UNLIMITED)
def test_a_page_without_a_limit_stops(code):
    assert_stops("offset_without_limit", code)


@each(LIMITED)
def test_a_page_with_a_limit_passes(code):
    assert_passes("offset_without_limit", code)
