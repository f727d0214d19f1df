"""Where today's OpenAPI document or JSON Schema would break a caller that was written for the released one."""

from dataclasses import dataclass, field

_CEILINGS = ("maximum", "maxLength", "maxItems")
_FLOORS = ("minimum", "minLength", "minItems")


def broken_routes(released, today):
    requests, responses = Schemas(released, today, sent=True), Schemas(released, today, sent=False)
    lines = []
    for path, methods in released["paths"].items():
        for method, old in methods.items():
            place, new = f"{method.upper()} {path}", today["paths"].get(path, {}).get(method)
            if new is None:
                lines.append(f"{place} is gone")
            else:
                lines += [*_request(requests, old, new, place), *_responses(responses, old, new, place)]
    return lines


def _request(schemas, old, new, place):
    yield from schemas.compare(_parameters(old), _parameters(new), place)
    before, now = old.get("requestBody", {}), new.get("requestBody", {})
    if now.get("required") and not before.get("required"):
        yield f"{place} now requires a body"
    if new.get("security") and not old.get("security"):
        yield f"{place} now requires a credential"
    yield from _content(schemas, before, now, f"{place} body")


def _responses(schemas, old, new, place):
    for status, response in old["responses"].items():
        if status in new["responses"]:
            yield from _content(schemas, response, new["responses"][status], f"{place} {status}")
        else:
            yield f"{place} {status} is gone"


def _parameters(operation):
    """As the fields of one object."""
    named = {f"{each['in']}:{each['name']}": each for each in operation.get("parameters", [])}
    properties = {name: each["schema"] for name, each in named.items()}
    return {"type": "object", "properties": properties, "required": [n for n in named if named[n].get("required")]}


def _content(schemas, old, new, place):
    for kind, media in old.get("content", {}).items():
        if kind in new.get("content", {}):
            yield from schemas.compare(media.get("schema", {}), new["content"][kind].get("schema", {}), place)
        else:
            yield f"{place} as {kind} is gone"


@dataclass
class Schemas:
    """What a caller has `sent` must still be accepted. What it receives must be of a type that it knows."""

    released: dict
    today: dict
    sent: bool
    entered: list = field(default_factory=list)

    def compare(self, old, new, place):
        if (old, new) in self.entered:  # a schema that holds itself
            return []
        self.entered.append((old, new))
        olds, news, lines = _choices(self.released, old), _choices(self.today, new), []
        for one in olds if self.sent else news:
            pairs = [(one, each) for each in news] if self.sent else [(each, one) for each in olds]
            fitting = [list(self._differences(*pair, place)) for pair in pairs if self._types_fit(*pair)]
            cause = "no longer takes" if self.sent else "may now be"
            lines += min(fitting, key=len, default=[f"{place} {cause} {one.get('type', 'anything')}"])
        self.entered.pop()
        return lines

    def _types_fit(self, old, new):
        given, taken = (old.get("type"), new.get("type")) if self.sent else (new.get("type"), old.get("type"))
        return taken in (None, given) or (given, taken) == ("integer", "number")

    def _differences(self, old, new, place):
        for name, schema in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self.compare(schema, new["properties"][name], f"{place}.{name}")
            else:
                yield f"{place}.{name} is gone"
        for part in ("items", "additionalProperties"):
            if isinstance(old.get(part), dict) and isinstance(new.get(part), dict):
                yield from self.compare(old[part], new[part], f"{place}[]")
        yield from (_narrowed if self.sent else _withheld)(old, new, place)


def _narrowed(old, new, place):
    for name in set(new.get("required", [])) - set(old.get("required", [])):
        yield f"{place}.{name} is now required"
    if _values(new) and not (_values(old) and _values(old) <= _values(new)):
        yield f"{place} now takes only {sorted(_values(new))}"
    tighter = [each for each in _CEILINGS if each in new and (each not in old or new[each] < old[each])]
    tighter += [each for each in _FLOORS if each in new and (each not in old or new[each] > old[each])]
    for bound in tighter:
        yield f"{place} has a tighter {bound}"


def _withheld(old, new, place):
    """A field with a default is always written, though no schema calls it required."""
    for name in set(old.get("required", [])) - set(new.get("required", [])):
        if "default" not in new.get("properties", {}).get(name, {"default": None}):
            yield f"{place}.{name} may now be left out"


def _values(schema):
    return {schema["const"]} if "const" in schema else set(schema.get("enum", []))


def _choices(document, schema):
    """With its references followed and its unions spread out."""
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return _choices(document, target)
    if union := schema.get("anyOf") or schema.get("oneOf"):
        return [choice for each in union for choice in _choices(document, each)]
    return [schema]
