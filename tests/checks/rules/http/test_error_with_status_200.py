from tests.support.snippets import assert_passes, assert_stops, corrected, each, snippet

MISPLACED = {
    "status in the body": snippet(
        "app/api/x/route.ts", '»export const GET = () => NextResponse.json({ error: "Missing id", status: 400 });'
    ),
    "refusal": snippet("pages/api/x.js", '»export default (req, res) => res.json({ error: "Unauthorized" });'),
    "serialised by hand": snippet(
        "app/api/x/route.ts", '»export const GET = () => new Response(JSON.stringify({ error: "Unauthorized" }));'
    ),
    "Django": snippet(
        "shop/views.py",
        """
        def order(request):
            »return JsonResponse({"error": "No such order", "status": 404})
        """,
    ),
}
FINE = {
    "given": snippet(
        "app/api/x/route.ts", 'export const GET = () => NextResponse.json({ error: "Unauthorized" }, { status: 401 });'
    ),
    "chained": snippet(
        "pages/api/x.js", 'export default (req, res) => res.status(401).json({ error: "Unauthorized" });'
    ),
    "set before": snippet(
        "pages/api/x.js",
        """
        export default (req, res) => {
          res.status(404);
          if (req.wantsJson) {
            res.json({ status: 404 });
          }
        };
        """,
    ),
    "Flask tuple": snippet(
        "app.py",
        """
        def order():
            return jsonify({"error": "Forbidden"}), 403
        """,
    ),
    "set afterwards": snippet(
        "app.py",
        """
        def order():
            response = jsonify({"error": "Forbidden"})
            response.status_code = 403
            return response
        """,
    ),
}


@each(MISPLACED)
def test_an_error_sent_as_a_success_stops(code):
    assert_stops("error_with_status_200", code)


@each(FINE)
def test_an_error_with_its_status_passes(code):
    assert_passes("error_with_status_200", code)


def test_the_correction_gives_the_status():
    assert "res.status(401).json(" in corrected("error_with_status_200", MISPLACED["refusal"])
