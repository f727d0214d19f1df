from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

UNAWAITED = {
    "forEach": snippet(
        "lib/send.ts",
        """
        export async function sendAll(users) {
          »users.forEach(async (user) => {
            await send(user);
          });
        }
        """,
    ),
    "optional forEach with an index": snippet(
        "lib/send.js",
        """
        async function sendAll(users) {
          »users?.forEach(async function (user, index) { await send(user, index); });
        }
        """,
    ),
    "named function": snippet(
        "lib/send.ts",
        """
        async function send(user) { await post(user); }
        export async function sendAll(users) {
          »users.forEach(send);
        }
        """,
    ),
    "no await inside": snippet(
        "lib/send.ts",
        """
        export async function sendAll(users) {
          »users.forEach(async (user) => transporter.sendMail(user));
        }
        """,
    ),
    "awaited forEach": snippet(
        "lib/send.ts",
        """
        export async function sendAll(users) {
          »await users.forEach(async (user) => { await send(user); });
        }
        """,
    ),
    "awaited map": snippet(
        "lib/send.ts",
        """
        export async function sendAll(users) {
          »await users.map(async (user) => { await send(user); });
        }
        """,
    ),
    "map that is dropped": snippet(
        "lib/send.ts",
        """
        export async function sendAll(users) {
          »users.map(async (user) => { await send(user); });
        }
        """,
    ),
    "list inside a list": snippet(
        "lib/send.ts",
        """
        export async function sendAll(users) {
          »await Promise.all([users.map(async (user) => await send(user))]);
        }
        """,
    ),
    "filter": snippet(
        "lib/users.ts", "»export const active = (users) => users.filter(async (user) => await isActive(user));"
    ),
}
FINE = {
    "Promise.all": snippet(
        "lib/send.ts", "export const sendAll = (users) => Promise.all(users.map(async (user) => await send(user)));"
    ),
    "awaited later": snippet(
        "lib/send.ts",
        """
        export async function sendAll(users) {
          const sending = users.map(async (user) => await send(user));
          await Promise.allSettled(sending);
        }
        """,
    ),
    "synchronous": snippet(
        "lib/send.ts", "export async function show(users) { users.forEach((user) => print(user)); }"
    ),
    "async for nothing": snippet(
        "lib/send.ts", "export function count(users) { users.forEach(async (user) => { total += user.size; }); }"
    ),
    "library that waits": snippet(
        "lib/send.ts",
        """
        export async function sendAll(users) {
          await Bluebird.map(users, async (user) => await send(user));
          return await stream.filter(async (user) => await isActive(user));
        }
        """,
    ),
    "each item shows itself": snippet(
        "components/upload.tsx",
        """
        "use client";
        const onDrop = (files) => { files.forEach(async (file) => show(await upload(file))); };
        """,
    ),
}


@each(UNAWAITED)
def test_an_async_callback_that_nothing_waits_for_stops(code):
    assert_stops("async_callback", code)


@each(FINE)
def test_a_callback_that_is_waited_for_passes(code):
    assert_passes("async_callback", code)


def test_the_correction_waits_for_every_item():
    assert "await Promise.all([...users].map(async (user) => {" in corrected("async_callback", UNAWAITED["forEach"])
