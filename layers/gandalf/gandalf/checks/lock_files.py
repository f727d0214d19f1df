"""Where a lock file installs from."""

from collections.abc import Iterator

from gandalf.change.lock_files import foreign_sources, swapped_tarballs
from gandalf.checks.check import Hit, check
from gandalf.code.project import Project
from gandalf.report.finding import Category
from gandalf.settings import Scope, Severity
from gandalf.translations import Message

_MAX_EVIDENCE = 300


@check("foreign_package_host", Scope.GENERAL, Category.DEPENDENCY_RISK, Severity.ERROR)
def foreign_package_host(project: Project) -> Iterator[Hit]:
    """A lock file installs from a host that is new to the project, or another package than it names."""
    change = project.change
    for file in change.files.values():
        for host, line in foreign_sources(file, change.files.values(), change.bundle.files):
            row = line.text.strip()
            yield Hit(
                file=file.path,
                line=line.new,
                end_line=line.new,
                evidence=row if len(row) <= _MAX_EVIDENCE else host,
                title=Message("The lock file installs from a new host, {host}", host=host),
                explanation=Message(
                    "The package manager fetches whatever the lock file names. Whoever controls that host chooses code "
                    "that runs in the build and in production."
                ),
                fix=Message(
                    "Make the lock file again from the project's own registry. If the host is meant, declare it in the "
                    "manifest or in the package manager's configuration."
                ),
            )
        for named, installed, line in swapped_tarballs(file):
            yield Hit(
                file=file.path,
                line=line.new,
                end_line=line.new,
                evidence=line.text.strip()[:_MAX_EVIDENCE],
                title=Message(
                    "The lock file installs {installed} in place of {named}", installed=installed, named=named
                ),
                explanation=Message(
                    "The package manager fetches whatever the lock file names. Anyone can publish a package, and its "
                    "code then runs in the build and in production."
                ),
                fix=Message("Make the lock file again. If the other package is meant, declare it as an `npm:` alias."),
            )
