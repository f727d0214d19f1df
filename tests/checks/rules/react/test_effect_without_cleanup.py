import pytest

from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

LEAKING = {
    "window listener": snippet(
        "hooks/use-size.ts",
        """
        »useEffect(() => {
          window.addEventListener("resize", onResize);
        }, []);
        """,
    ),
    "no braces": snippet("hooks/use-size.ts", '»useEffect(() => window.addEventListener("resize", onResize), []);'),
    "interval": snippet(
        "components/clock.jsx",
        """
        »useEffect(() => {
          const timer = setInterval(tick, 1000);
        }, []);
        """,
    ),
    "Supabase channel": snippet(
        "components/chat.tsx",
        """
        »useEffect(() => {
          const channel = supabase.channel("room").on("broadcast", { event: "say" }, show).subscribe();
        }, []);
        """,
    ),
    "Supabase auth": snippet(
        "components/provider.tsx",
        """
        »useEffect(() => {
          const { data: { subscription } } = supabase.auth.onAuthStateChange(keep);
        }, []);
        """,
    ),
    "Firebase": snippet(
        "components/provider.jsx",
        """
        »useEffect(() => {
          onAuthStateChanged(auth, setUser);
        }, []);
        """,
    ),
    "socket": snippet(
        "components/feed.tsx",
        """
        »useEffect(() => {
          const socket = new WebSocket(url);
          socket.onmessage = show;
        }, []);
        """,
    ),
    "router events": snippet(
        "pages/_app.tsx",
        """
        »useEffect(() => {
          router.events.on("routeChangeComplete", count);
        }, [router.events]);
        """,
    ),
    "media query": snippet(
        "hooks/use-dark.ts",
        """
        »useEffect(() => {
          const query = matchMedia("(prefers-color-scheme: dark)");
          query.addEventListener("change", update);
        }, []);
        """,
    ),
    "observer": snippet(
        "hooks/use-seen.ts",
        """
        »useEffect(() => {
          const watcher = new IntersectionObserver(update);
          watcher.observe(ref.current);
        }, []);
        """,
    ),
    "element, on every change": snippet(
        "components/list.tsx",
        """
        »useEffect(() => {
          ref.current.addEventListener("scroll", () => load(page));
        }, [page]);
        """,
    ),
    "in a function that the effect calls": snippet(
        "components/clock.jsx",
        """
        »useEffect(() => {
          const start = () => { setInterval(tick, 1000); };
          start();
        }, []);
        """,
    ),
    "removes another function": snippet(
        "hooks/use-size.ts",
        """
        »useEffect(() => {
          window.addEventListener("resize", () => update());
          return () => window.removeEventListener("resize", () => update());
        }, []);
        """,
    ),
    "removes another event": snippet(
        "hooks/use-keys.ts",
        """
        »useEffect(() => {
          document.addEventListener("keydown", onKey);
          return () => document.removeEventListener("keyup", onKey);
        }, []);
        """,
    ),
    "adds again instead of removing": snippet(
        "hooks/use-keys.ts",
        """
        »useEffect(() => {
          document.addEventListener("keydown", onKey);
          return () => document.addEventListener("keydown", onKey);
        }, []);
        """,
    ),
    "clean-up deleted": snippet(
        "components/player.tsx",
        """
        useEffect(() => {
          player.on("ended", next);
        -  return () => player.off("ended", next);
        »}, []);
        """,
    ),
    "clean-up of a timeout deleted": snippet(
        "hooks/use-debounce.ts",
        """
        useEffect(() => {
          const timer = setTimeout(() => setValue(value), 300);
        -  return () => clearTimeout(timer);
        »}, [value]);
        """,
    ),
}
UNDONE = {
    "a kept channel is resumed": snippet(
        "hooks/use-room.ts", "useEffect(() => { room.current.subscribe(); }, [shown]);"
    ),
    "removed": snippet(
        "hooks/use-size.ts",
        """
        useEffect(() => {
          if (!open) return;
          window.addEventListener("resize", onResize);
          return () => window.removeEventListener("resize", onResize);
        }, [open]);
        """,
    ),
    "removed in a loop": snippet(
        "hooks/use-idle.ts",
        """
        useEffect(() => {
          for (const name of names) window.addEventListener(name, wake);
          return () => names.forEach((each) => window.removeEventListener(each, wake));
        }, []);
        """,
    ),
    "signal and once": snippet(
        "hooks/use-size.ts",
        """
        useEffect(() => {
          window.addEventListener("resize", onResize, { signal });
          window.addEventListener("load", start, { once: true });
        }, []);
        """,
    ),
    "returns the way to unsubscribe": snippet(
        "hooks/use-store.ts",
        """
        useEffect(() => store.subscribe(update), []);
        useEffect(() => {
          return store.subscribe(update);
        }, []);
        useEffect(() => {
          const stop = onSnapshot(query, update);
          return stop;
        }, []);
        """,
    ),
    "channel removed": snippet(
        "components/chat.tsx",
        """
        useEffect(() => {
          const channel = supabase.channel("room").subscribe();
          return () => { supabase.removeChannel(channel); };
        }, []);
        """,
    ),
    "kept in a ref for another effect": snippet(
        "components/clock.tsx",
        """
        useEffect(() => {
          timer.current = setInterval(tick, 1000);
        }, []);
        """,
    ),
    "interval that ends itself": snippet(
        "components/progress.tsx",
        """
        useEffect(() => {
          const timer = setInterval(() => { if (step()) clearInterval(timer); }, 50);
        }, []);
        """,
    ),
    "element that the effect makes": snippet(
        "hooks/use-script.ts",
        """
        useEffect(() => {
          const script = document.createElement("script");
          script.addEventListener("load", ready);
        }, [source]);
        """,
    ),
    "listener that removes itself": snippet(
        "hooks/use-load.ts",
        """
        useEffect(() => {
          const start = () => window.removeEventListener("load", start);
          window.addEventListener("load", start);
        }, []);
        """,
    ),
    "socket handed on": snippet(
        "components/provider.tsx",
        """
        useEffect(() => {
          const socket = new WebSocket(url);
          setSocket(socket);
        }, []);
        """,
    ),
    "the project's own helper": snippet(
        "hooks/use-keys.ts",
        """
        import { addEventListener } from "./dom";
        useEffect(() => addEventListener(document, "keydown", () => close()), []);
        """,
    ),
    "push subscription": snippet(
        "hooks/use-push.ts",
        """
        useEffect(() => {
          registration.pushManager.subscribe(options).then(save);
        }, []);
        """,
    ),
    "one timeout": snippet(
        "components/toast.tsx",
        """
        useEffect(() => {
          setTimeout(hide, 3000);
        }, []);
        """,
    ),
}


@each(LEAKING)
def test_a_subscription_that_is_never_undone_stops(code):
    assert_stops("effect_without_cleanup", code)


@each(UNDONE)
def test_a_subscription_that_ends_passes(code):
    assert_passes("effect_without_cleanup", code)


@pytest.mark.parametrize(
    ("name", "undone"),
    [
        ("window listener", 'window.removeEventListener("resize", onResize);'),
        ("interval", "clearInterval(timer);"),
        ("Supabase channel", "channel.unsubscribe();"),
        ("Supabase auth", "subscription.unsubscribe();"),
        ("router events", 'router.events.off("routeChangeComplete", count);'),
        ("observer", "watcher.disconnect();"),
    ],
)
def test_the_correction_returns_a_clean_up(name, undone):
    assert f"  return () => {{\n    {undone}\n  }};\n" in corrected("effect_without_cleanup", LEAKING[name])
