from tests.support.snippets import assert_stops, each, snippet

UNAWAITED = {
    "coroutine": snippet(
        "app/tasks.py",
        """
        async def notify(user):
            await post(user)
        async def sign_up(user):
            »notify(user)
        """,
    ),
    "coroutine tested": snippet(
        "app/tasks.py",
        """
        class Service:
            async def allowed(self):
                return await ask()
            async def run(self):
                »if not self.allowed():
                    raise Denied
        """,
    ),
    "asyncio.sleep": snippet(
        "app/tasks.py",
        """
        async def poll():
            »asyncio.sleep(1)
        """,
    ),
    "AsyncSession": snippet(
        "app/users.py",
        """
        async def add(session: AsyncSession, user):
            session.add(user)
            »session.commit()
        """,
    ),
    "await deleted in Python": snippet(
        "app/users.py",
        """
        async def add(db, user):
        -    await db.commit()
        +    »db.commit()
        """,
    ),
}


@each(UNAWAITED)
def test_a_coroutine_that_nothing_waits_for_stops(code):
    assert_stops("missing_await", code)
