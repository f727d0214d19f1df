"""Reading the code of a shared state's findings again from a change, so that the rules can follow it."""

from collections import Counter, defaultdict
from functools import cached_property

from gandalf.change.change import Change
from gandalf.records.locations.anchors import Anchor
from gandalf.records.locations.code_index import ChangeIndex, CodeRows
from gandalf.records.state import KnownFinding, State, subject_digest
from gandalf.report.finding import MODEL_SOURCE
from gandalf.translations import Translator

# Moved code is looked for in the files that gain most of its rows.
_MAX_OTHER_FILES = 3
# Stands for code that the change does not have. It is not found there, just as the code itself would not be.
_NOWHERE = ("⟨not·shared⟩",)


def restore_code(state: State, change: Change) -> State:
    reader = _CodeReader(change)
    restored = {
        key: reader.restore(each, state.status(key).active)
        for key, each in state.findings.items()
        if each.quote or each.mend
    }
    quoted = {
        key: each.copy_with(evidence=restored[key].finding.evidence)
        for key, each in state.decided.items()
        if key in restored and not each.explanation
    }
    return state.copy_with(findings=state.findings | restored, decided=state.decided | quoted)


class _CodeReader:
    def __init__(self, change: Change) -> None:
        self._change = change

    def restore(self, known: KnownFinding, is_open: bool) -> KnownFinding:
        finding, subject, say = known.finding, self._change.bundle.subject, Translator(self._change.settings.language)
        # One of format 1 has no anchor yet, and is followed by its evidence.
        anchor = known.anchor or Anchor(path=finding.file, digests=known.quote)
        anchor, quoted = self._read(anchor, known.moved_to, is_open and finding.source == MODEL_SOURCE)
        described = finding.evidence if finding.explanation else ""
        evidence = described or quoted or ("" if known.anchor else "\n".join(anchor.code))
        return known.copy_with(
            finding=finding.copy_with(title=say.tell(finding.title), evidence=evidence),
            anchor=known.anchor and anchor,
            mend=known.mend and self._read(known.mend, [])[0],
            subject=subject if known.subject == subject_digest(subject) else known.subject,
        )

    def _read(self, anchor: Anchor, moved_to: list[str], anywhere: bool = False) -> tuple[Anchor, str]:
        """The anchor with its code, and that code as the change has it. Looking `anywhere` is slower."""
        if not (anchor.digests and anchor.digests.rows):
            return anchor, ""
        own = [self._index.new_name(path) for path in (anchor.path, *moved_to)]
        gains = Counter(path for row in anchor.digests.rows for path in self._gained.get(row, ()) if path not in own)
        others = [path for path, _ in gains.most_common(_MAX_OTHER_FILES)]
        texts = [text for path in own for text in self._sides(path)] + [self._index.head(path) for path in others]
        texts += map(self._index.added, self._index.code_paths if anywhere else ())
        code = anchor.digests.recover(texts) or _NOWHERE
        quotes = (text.quote(place, code) for text in texts for place in text.find(code))
        return anchor.copy_with(code=code), next(quotes, "")

    def _sides(self, path: str) -> list[CodeRows]:
        head = [self._index.head(path)] if path in self._change.texts else []
        return [*head, self._index.base(path)] if path in self._change.files else head

    @cached_property
    def _index(self) -> ChangeIndex:
        return ChangeIndex(self._change)

    @cached_property
    def _gained(self) -> dict[str, list[str]]:
        """By the digest of a row, the files that gain it."""
        gained = defaultdict[str, list[str]](list)
        for path in self._index.code_paths:
            for row in self._index.added(path).by_digest:
                gained[row].append(path)
        return gained
