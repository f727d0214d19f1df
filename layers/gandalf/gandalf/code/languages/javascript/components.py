"""The scripts in a Vue or Svelte component."""

import re

# A comment is matched only to be passed over. A quoted attribute may hold a `>`, as `generic="T extends A<B>"` does.
_SCRIPT = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<script(?=[\s>])(?P<attributes>(?:[^<>"']|"[^"]*+"|'[^']*+')*+)(?<!/)>"""
    rb"(?P<code>.*?)(?:</script\s*>|\Z)",
    re.DOTALL,
)
_OTHER_LANGUAGE = re.compile(
    rb"""(?<![\w-])(?:lang|type)\s*=\s*+["']?+(?!(?:text/)?(?:[jt]sx?|javascript|typescript|module)\b)"""
)
_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def scripts_in(component: bytes) -> bytes:
    """The component with all but its scripts blanked, so that they keep their lines and offsets."""
    code = bytearray(component.translate(_BLANK))
    for script in _SCRIPT.finditer(component):
        if script["code"] and not _OTHER_LANGUAGE.search(script["attributes"]):
            code[script.start("code") : script.end("code")] = script["code"]
    return bytes(code)
