from tests.support.snippets import assert_passes, assert_stops, each, snippet

RUN = {
    "exec": snippet(
        "routes/ping.js",
        """
        const { exec } = require("child_process");
        »app.get("/ping", (req) => exec(`ping ${req.query.host}`));
        """,
    ),
    "eval": snippet("routes/sum.js", '»app.post("/sum", (req, res) => res.json(eval(req.body.formula)));'),
    "shell": snippet(
        "app.py",
        """
        def ping():
            »subprocess.run("ping " + request.args.get("host"), shell=True)
        """,
    ),
}
NOT_RUN = {
    "list of arguments": snippet(
        "app.py",
        """
        def ping():
            subprocess.run(["ping", request.args["host"]])
        """,
    ),
    "quoted": snippet(
        "app.py",
        """
        def ping():
            os.system(f"ping {shlex.quote(request.args['host'])}")
        """,
    ),
    "regular expression": snippet(
        "routes/ping.js",
        """
        const { execFile } = require("child_process");
        app.get("/ping", (req) => PATTERN.exec(req.query.host));
        """,
    ),
}


@each(RUN)
def test_a_request_that_is_run_stops(code):
    assert_stops("command_injection", code)


@each(NOT_RUN)
def test_a_request_that_is_only_an_argument_passes(code):
    assert_passes("command_injection", code)
