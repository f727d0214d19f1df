"""What only the service can tell the model: scanners' findings, and the modules' memories."""

from gandalf.change.change import Change
from gandalf.records.findings import Origin
from gandalf.review.run import AuditHistory, Weakness
from gandalf.service.knowledge.memory import recall_memories
from gandalf.service.security.store import read_tracked
from gandalf.service.service import Service


def recall(service: Service, change: Change) -> AuditHistory:
    paths = {path for file in change.files.values() for path in (file.path, file.old_path)}
    scanned = read_tracked(service, change.bundle.project, Origin.SCAN)
    found = sorted((f for f in scanned if f.status.active and f.file in paths), key=lambda f: (f.file, f.line))
    weaknesses = [Weakness.model_validate(dict(each)) for each in found]
    return AuditHistory(weaknesses=weaknesses, memories=recall_memories(service, change))
