"""What an answer of today has lost of the release's answer. Each loss is a line that names its place."""


def lost(released, today, place=""):
    """Every key must be there with its value, and every list with its rows in order. New keys are welcome."""
    if isinstance(released, dict) and isinstance(today, dict):
        gone = [f"{place}.{key} is gone" for key in released if key not in today]
        kept = (key for key in released if key in today)
        return gone + [line for key in kept for line in lost(released[key], today[key], f"{place}.{key}")]
    if isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        pairs = enumerate(zip(released, today, strict=True))
        return [line for index, pair in pairs for line in lost(*pair, f"{place}[{index}]")]
    if released == "" and today is None:  # a standalone row now has the service's shape
        return []
    same = released == today and isinstance(released, bool) == isinstance(today, bool)
    return [] if same else [f"{place} was {released!r}, and is {today!r}"]


def lost_keys(released, today, place=""):
    """For an answer whose values are its own, such as a new id or today's date."""
    if isinstance(released, dict) and isinstance(today, dict):
        gone = [f"{place}.{key} is gone" for key in released if key not in today]
        kept = (key for key in released if key in today)
        return gone + [line for key in kept for line in lost_keys(released[key], today[key], f"{place}.{key}")]
    if isinstance(released, list) and isinstance(today, list):
        return [line for pair in zip(released, today, strict=False) for line in lost_keys(*pair, f"{place}[]")]
    kinds = {float if type(each) is int else type(each) for each in (released, today) if each is not None}
    return [] if len(kinds) < 2 else [f"{place} was {released!r}, and is {today!r}"]


def lost_findings(released, today, any_history_order=False):
    """Rows are matched by fingerprint, and there may be more of them."""
    rows, lines = {row["fingerprint"]: row for row in today}, []
    for row in released:
        now, place = rows.get(row["fingerprint"]), f"{row['file']}:{row['line']}"
        turned = row | {"history": row["history"][::-1]}
        lines += [] if any_history_order and not lost(turned, now) else lost(row, now, place)
    return lines


def without(answer, *keys):
    return {key: value for key, value in answer.items() if key not in keys}
