"""The scripts in a Vue or Svelte component."""

import re

# Markup that may quote a script: a comment, an attribute's value, a template string in braces, a fenced example.
# What only looks like a value, as in `{{ "total=" + n }}`, must not swallow the tag that opens a script.
_VALUE = rb"""=(?P<quote>["'])(?:(?!(?P=quote)|\n<script).)*+(?<!=)(?P=quote)(?=[\s/>])"""
_QUOTED = rb"<!--.*?(?:-->|\Z)|" + _VALUE + rb"|\{[^{}`]*+`[^`]*+`|```.*?```"
# A script begins a line or follows a tag. A quoted attribute may hold a `>`, as `generic="T extends A<B>"` does.
_SCRIPT = re.compile(
    _QUOTED + rb"""|(?<![^>\r\n])(?:\xef\xbb\xbf)?[ \t]*+"""
    rb"""<script(?=[\s>])(?P<attributes>(?:[^<>"']|"[^"]*+"|'[^']*+')*+)(?<!/)>"""
    rb"(?P<code>.*?)(?:(?P<closing></script\s*>)|\Z)",
    re.DOTALL,
)
_OTHER_LANGUAGE = re.compile(
    rb"""(?<![\w-])(?:lang|type)\s*=\s*+["']?+(?!(?:\w+/)?(?:[jt]sx?|javascript|typescript|module)\b)"""
)
_TYPESCRIPT = re.compile(rb"""\s(?:lang|type)\s*=\s*["']?(?:\w+/)?(?:ts|typescript)\b""")
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def scripts_in(component: bytes) -> bytes:
    """The component with all but its scripts blanked, so that they keep their lines and offsets."""
    code = bytearray(component.translate(_BLANK))
    for script in _SCRIPT.finditer(component):
        if script["code"] and not _OTHER_LANGUAGE.search(script["attributes"]):
            code[script.start("code") : script.end("code")] = script["code"]
            if script["closing"]:  # or its last statement could run on into the next script
                code[script.start("closing")] = ord(";")
    return bytes(code)


def may_hold_jsx(component: str) -> bool:
    """Under `lang="ts"`, `<T>` is a cast or a type parameter."""
    scripts = _SCRIPT.finditer(component.encode(errors="replace"))
    return not any(_TYPESCRIPT.search(script["attributes"] or b"") for script in scripts)
